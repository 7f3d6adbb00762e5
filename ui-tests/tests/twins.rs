//! Every mistake's corrected twin compiles and runs.

macro_rules! twin {
    ($name:ident, $path:literal) => {
        mod $name {
            include!(concat!(env!("CARGO_MANIFEST_DIR"), $path));

            #[test]
            fn runs() -> impl std::process::Termination {
                main()
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/twins.rs"));
