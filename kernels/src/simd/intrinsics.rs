//! What AVX2, AVX-512 and NEON share: methods that are one intrinsic each.
//!
//! All of them rest on one fact: a vector can be made only from a token, and a token only where the processor has
//! its features.

/// Defines a token for the target features `$features`.
macro_rules! token {
    ($name:ident, $features:literal, registers: $registers:literal, $f32:ident, $unrolled:ty, $f64:ident) => {
        #[doc = concat!("Proof that the processor has ", $features, ".")]
        #[derive(Clone, Copy)]
        pub struct $name(());

        impl $name {
            /// # Safety
            /// The processor must have this token's features.
            pub(super) unsafe fn new_unchecked() -> Self {
                Self(())
            }
        }

        impl Simd for $name {
            const REGISTERS: usize = $registers;
            const FUSED: bool = true;
            type F32 = $f32;
            type UnrolledF32 = $unrolled;
            type F64 = $f64;

            super::intrinsics::vectorize!($features);
        }
    };
}

/// Defines `vectorize` for a token that proves the target features `$features`.
macro_rules! vectorize {
    ($features:literal) => {
        #[inline(always)]
        fn vectorize<R>(self, body: impl FnOnce() -> R) -> R {
            #[target_feature(enable = $features)]
            fn enter<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
            // SAFETY: the token proves that the features are there.
            unsafe { enter(body) }
        }
    };
}

/// Defines methods whose bodies call intrinsics that touch no memory, or only memory that the body bounds.
macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) $(-> $output:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) $(-> $output)? {
            // SAFETY: each method takes a token or a vector, which proves that the features are there.
            // Pointers come from slices that are first cut to length, or go with a mask of the slice's length.
            unsafe { $body }
        }
    )*};
}

/// Defines a vector type and its operators.
macro_rules! vector {
    ($name:ident($register:ty), $($operator:ident $method:ident $intrinsic:ident),* $(,)?) => {
        #[derive(Clone, Copy)]
        pub struct $name(pub(super) $register);

        $(impl std::ops::$operator for $name {
            type Output = Self;
            methods! { fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) } }
        })*

        impl std::ops::Neg for $name {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                self ^ Self::splat(self.simd(), -0.0)
            }
        }
    };
}

/// Defines the unchecked load and stores of a vector.
macro_rules! read_and_write {
    ($load:ident, $store:ident $(, $stream:ident)?) => {
        #[inline(always)]
        unsafe fn read(_: Self::Simd, source: *const Self::Element) -> Self {
            // SAFETY: the token proves the features, and the caller vouches for the pointer.
            unsafe { Self($load(source)) }
        }
        #[inline(always)]
        unsafe fn write(self, target: *mut Self::Element) {
            // SAFETY: the vector proves the features, and the caller vouches for the pointer.
            unsafe { $store(target, self.0) }
        }
        $(#[inline(always)]
        unsafe fn stream(self, target: *mut Self::Element) {
            // SAFETY: the vector proves the features, and the caller vouches for the pointer and the fence.
            unsafe { $stream(target, self.0) }
        })?
    };
}

pub(super) use {methods, read_and_write, token, vector, vectorize};
