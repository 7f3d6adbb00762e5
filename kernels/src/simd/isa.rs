//! Choosing the instruction set at run time.

use std::cell::Cell;
use std::fmt;
use std::sync::LazyLock;

#[cfg(target_arch = "aarch64")]
use super::neon::Neon;
use super::portable::Portable;
#[cfg(target_arch = "x86_64")]
use super::{avx2::Avx2, avx512::Avx512};

/// An instruction set that the kernels are compiled for: a family of vectors, and the extensions to it that are used.
///
/// The best one that the processor has is used, with `bf16` only on AMD's, unless the environment variable `DIMWISE_ISA`
/// caps it. That names `avx512`, `avx2`, `neon` or `portable`, and then the extensions to allow, as in `avx512+dot+bf16`.
///
/// ```
/// use dimwise_kernels::Isa;
///
/// for isa in Isa::available() {
///     assert_eq!(isa.scope(Isa::current), isa);
/// }
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Isa {
    vectors: Vectors,
    /// Sums of four products of bytes: AVX-512 VNNI, AVX-VNNI or Arm's dot products, as the vectors go.
    dot: bool,
    /// Sums of two products of bf16: AVX512-BF16.
    bf16: bool,
}

/// A family of vectors, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Vectors {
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

/// The token of whichever vectors were chosen.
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

/// The best vectors that the processor has.
static BEST: LazyLock<Vectors> = LazyLock::new(detect);

static DEFAULT: LazyLock<Isa> = LazyLock::new(|| {
    let setting = std::env::var_os("DIMWISE_ISA").unwrap_or_default();
    let cap = parse_cap(&setting.to_string_lossy());
    let best = Vectors::available().find(|vectors| cap.is_none_or(|cap| *vectors <= cap.vectors));
    let all = best.unwrap_or(Vectors::Portable).with_all_extensions();
    let allowed = cap.unwrap_or(all.vectors.with_proven_extensions());
    Isa { dot: all.dot && allowed.dot, bf16: all.bf16 && allowed.bf16, ..all }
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

    /// Each family of vectors that this processor has, with all its extensions and with none, best first, whatever
    /// `DIMWISE_ISA` says.
    pub fn available() -> impl Iterator<Item = Isa> {
        Vectors::available().flat_map(|vectors| {
            let (extended, plain) = (vectors.with_all_extensions(), vectors.plain());
            (extended != plain).then_some(extended).into_iter().chain([plain])
        })
    }

    /// Its family of vectors.
    #[inline]
    pub fn vectors(self) -> Vectors {
        self.vectors
    }

    /// Runs `body` with this as the calling thread's [current](Isa::current) instruction set.
    pub fn scope<R>(self, body: impl FnOnce() -> R) -> R {
        struct Restore(Option<Isa>);
        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPED.set(self.0);
            }
        }
        let _restore = Restore(SCOPED.replace(Some(self)));
        body()
    }

    #[inline]
    pub(super) fn has_dot(self) -> bool {
        self.dot
    }

    #[inline]
    #[cfg(any(test, target_arch = "x86_64"))]
    pub(crate) fn has_bf16(self) -> bool {
        self.bf16
    }

    #[inline]
    pub(crate) fn token(self) -> Token {
        match self.vectors {
            #[cfg(test)]
            Vectors::Wide => Token::Wide(Portable),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` is handed out only if the processor has it.
            Vectors::Avx2 => Token::Avx2(unsafe { Avx2::new_unchecked() }),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Vectors::Avx512 => Token::Avx512(unsafe { Avx512::new_unchecked() }),
            #[cfg(target_arch = "aarch64")]
            // SAFETY: as above.
            Vectors::Neon => Token::Neon(unsafe { Neon::new_unchecked() }),
            _ => Token::Portable(Portable),
        }
    }
}

/// As `DIMWISE_ISA` names it.
impl fmt::Debug for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dot, bf16) = (if self.dot { "+dot" } else { "" }, if self.bf16 { "+bf16" } else { "" });
        write!(f, "{}{dot}{bf16}", self.vectors.name())
    }
}

impl Vectors {
    const ALL: &[Vectors] = &[
        Vectors::Avx512,
        Vectors::Avx2,
        Vectors::Neon,
        Vectors::Portable,
        #[cfg(test)]
        Vectors::Wide,
    ];

    /// What `DIMWISE_ISA` calls it.
    pub fn name(self) -> &'static str {
        match self {
            #[cfg(test)]
            Vectors::Wide => "wide",
            Vectors::Portable => "portable",
            Vectors::Neon => "neon",
            Vectors::Avx2 => "avx2",
            Vectors::Avx512 => "avx512",
        }
    }

    /// A processor has its best vectors and the lesser ones of its own make.
    fn available() -> impl Iterator<Item = Vectors> {
        let is_available = |own: &Vectors| *own <= *BEST && (*own != Vectors::Neon || cfg!(target_arch = "aarch64"));
        Vectors::ALL.iter().copied().filter(is_available)
    }

    fn plain(self) -> Isa {
        Isa { vectors: self, dot: false, bf16: false }
    }

    fn with_all_extensions(self) -> Isa {
        let (dot, bf16) = match self {
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512 => (is_x86_feature_detected!("avx512vnni"), is_x86_feature_detected!("avx512bf16")),
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx2 => (is_x86_feature_detected!("avxvnni"), false),
            #[cfg(target_arch = "aarch64")]
            Vectors::Neon => (std::arch::is_aarch64_feature_detected!("dotprod"), false),
            _ => (false, false),
        };
        Isa { vectors: self, dot, bf16 }
    }

    /// Those that should gain, and whose kernels have passed the tests on a processor or in an emulator. Others are used
    /// only if they are named.
    fn with_proven_extensions(self) -> Isa {
        match self {
            // AMD's cores do twice the work of an FMA with `vdpbf16ps`, and Intel's about half. Only AMD's have SSE4a.
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512 => Isa { vectors: self, dot: true, bf16: is_x86_feature_detected!("sse4a") },
            Vectors::Avx2 | Vectors::Neon => Isa { vectors: self, dot: true, bf16: false },
            _ => self.plain(),
        }
    }
}

fn detect() -> Vectors {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") && has!("f16c") {
            let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            return if avx512 { Vectors::Avx512 } else { Vectors::Avx2 };
        }
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        return Vectors::Neon;
    }
    Vectors::Portable
}

/// The processor may lack what this gives.
pub(super) fn parse_cap(setting: &str) -> Option<Isa> {
    let lowercase = setting.to_ascii_lowercase();
    let (name, extensions) = lowercase.split_once('+').unwrap_or((&lowercase, ""));
    let (vectors, named) = (Vectors::ALL.iter().find(|it| it.name() == name), || extensions.split_terminator('+'));
    assert!(
        setting.is_empty() || (vectors.is_some() && named().all(|name| ["dot", "bf16"].contains(&name))),
        "DIMWISE_ISA is {setting:?}, but must be avx512, avx2, neon or portable, which +dot and +bf16 may follow"
    );
    let [dot, bf16] = ["dot", "bf16"].map(|extension| named().any(|name| name == extension));
    Some(Isa { vectors: *vectors?, dot, bf16 })
}
