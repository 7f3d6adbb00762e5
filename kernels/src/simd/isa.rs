//! Choosing the instruction set at run time.

use std::cell::Cell;
use std::sync::LazyLock;

#[cfg(target_arch = "aarch64")]
use super::neon::Neon;
use super::portable::Portable;
#[cfg(target_arch = "x86_64")]
use super::{avx2::Avx2, avx512::Avx512};

/// An instruction set that the kernels are compiled for, in order of preference.
///
/// The best one that the processor has is used, unless the environment variable `DIMWISE_ISA` caps it at `avx512`,
/// `avx2`, `neon` or `portable`.
///
/// ```
/// use dimwise_kernels::Isa;
///
/// for isa in Isa::available() {
///     assert_eq!(isa.scope(Isa::current), isa);
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// Plain Rust in the shape of AVX-512, so that any processor can test its tiles and tails.
    #[cfg(test)]
    Wide,
    /// Plain Rust, for any processor.
    Portable,
    /// NEON on 64-bit Arm.
    Neon,
    /// AVX2 with FMA and F16C.
    Avx2,
    /// AVX-512 F, BW, DQ and VL.
    Avx512,
}

/// The token of whichever instruction set was chosen.
pub(crate) enum Token {
    #[cfg(test)]
    Wide(Portable<16, 16, 8>),
    Portable(Portable<4, 8, 2>),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

/// The best instruction set that the processor has.
static BEST: LazyLock<Isa> = LazyLock::new(detect);

static DEFAULT: LazyLock<Isa> = LazyLock::new(|| {
    let setting = std::env::var_os("DIMWISE_ISA").unwrap_or_default();
    let cap = parse_cap(&setting.to_string_lossy());
    Isa::available().find(|isa| *isa <= cap).unwrap_or(Isa::Portable)
});

thread_local! {
    static SCOPED: Cell<Option<Isa>> = const { Cell::new(None) };
}

impl Isa {
    /// The instruction set that kernels called from this thread use.
    ///
    /// # Panics
    /// If `DIMWISE_ISA` is set to an unknown name.
    #[inline]
    pub fn current() -> Isa {
        SCOPED.get().unwrap_or_else(|| *DEFAULT)
    }

    /// Every instruction set that this processor has, best first, whatever `DIMWISE_ISA` says.
    pub fn available() -> impl Iterator<Item = Isa> {
        let all = [
            Isa::Avx512,
            Isa::Avx2,
            Isa::Neon,
            Isa::Portable,
            #[cfg(test)]
            Isa::Wide,
        ];
        all.into_iter().filter(|isa| isa.is_available())
    }

    /// Runs `body` with this as the calling thread's [current](Isa::current) instruction set.
    ///
    /// # Panics
    /// If the processor lacks it.
    #[track_caller]
    pub fn scope<R>(self, body: impl FnOnce() -> R) -> R {
        struct Restore(Option<Isa>);
        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPED.set(self.0);
            }
        }
        self.assert_available();
        let _restore = Restore(SCOPED.replace(Some(self)));
        body()
    }

    #[inline]
    pub(crate) fn token(self) -> Token {
        self.assert_available();
        match self {
            #[cfg(test)]
            Isa::Wide => Token::Wide(Portable),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `detect` found the features.
            Isa::Avx2 => Token::Avx2(unsafe { Avx2::new_unchecked() }),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `detect` found the features.
            Isa::Avx512 => Token::Avx512(unsafe { Avx512::new_unchecked() }),
            #[cfg(target_arch = "aarch64")]
            // SAFETY: `detect` found the feature.
            Isa::Neon => Token::Neon(unsafe { Neon::new_unchecked() }),
            _ => Token::Portable(Portable),
        }
    }

    /// A processor has its best instruction set and the lesser ones of its own family.
    #[inline]
    fn is_available(self) -> bool {
        self <= *BEST && (self != Isa::Neon || cfg!(target_arch = "aarch64"))
    }

    #[inline]
    #[track_caller]
    fn assert_available(self) {
        assert!(self.is_available(), "this processor lacks the instruction set {self:?}");
    }
}

fn detect() -> Isa {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") && has!("f16c") {
            let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            return if avx512 { Isa::Avx512 } else { Isa::Avx2 };
        }
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        return Isa::Neon;
    }
    Isa::Portable
}

pub(super) fn parse_cap(setting: &str) -> Isa {
    match setting.to_ascii_lowercase().as_str() {
        "" | "avx512" => Isa::Avx512,
        "avx2" => Isa::Avx2,
        "neon" => Isa::Neon,
        "portable" => Isa::Portable,
        _ => panic!("DIMWISE_ISA is {setting:?}, but must be avx512, avx2, neon or portable"),
    }
}
