//! Declaring named axes.

/// Declares named axes: `dims! { Batch: Items, Seq: Positions, Hidden, Rgb = 3 }`.
///
/// A name alone is sized at run time, as `Batch(32)`. A name with a size is fixed at compile time, and its value is
/// the name. Each may have attributes, docs, a visibility and a role.
///
/// | role | says that the axis holds | so |
/// |---|---|---|
/// | `Items` | independent items, such as examples or heads | ops that mix along it [refuse it](crate::shape::Along). It is sized at run time |
/// | `Positions` | the steps of a sequence | attention and recurrent layers [run along it](crate::Positions), and along no other name |
/// | `Causal` | positions that must not see later ones | as for `Positions`, and self-attention along it needs `causal()` or a mask |
/// | `Space` | one direction of a picture or a volume | a softmax or a `_keep` reduction [refuses it alone](crate::shape::Normalises) |
/// | `Twin<Seq>` | the same things as `Seq` | it is a [twin](crate::Prime) of `Seq`, with its role |
///
/// ```
/// # use dimwise::prelude::*;
/// dims! {
///     /// The examples in one step.
///     pub Batch: Items,
///     pub(crate) Rgb = 3,
///     Side = 2 * 14,
///     Seq: Positions,
///     Key: Twin<Seq>,
/// }
/// assert_eq!((Batch(32), Rgb, Side).sizes(), [32, 3, 28]);
/// assert_eq!(Key(5).base(), Seq(5));
/// ```
#[macro_export]
macro_rules! dims {
    ($($(#[$attribute:meta])* $visibility:vis $name:ident $(: $role:ident $(<$base:ty>)?)? $(= $size:expr)?),* $(,)?) => {
        $($crate::__declare_axis! { $(#[$attribute])* $visibility $name [$($role $($base)?)?] $(= $size)? })*
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __declare_axis {
    ($(#[$($attribute:tt)*])* $visibility:vis $name:ident [$($role:tt)*]) => {
        $(#[$($attribute)*])*
        ///
        /// An axis whose size is known at run time.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(dead_code)]
        $visibility struct $name(
            /// The size.
            pub usize,
        );

        #[diagnostic::do_not_recommend]
        impl $crate::shape::Resizable for $name {}
        $crate::__declare_axis! {
            @implement $name [$($role)*],
            ::core::option::Option::None,
            $crate::__private::RunTime<Self>,
            |axis| axis.0,
            |size| Self(size)
        }
    };
    ($(#[$($attribute:tt)*])* $visibility:vis $name:ident [Items] = $size:expr) => {
        // Such a name is a value too, and values are let by for the sake of generic code.
        ::core::compile_error!(::core::concat!(
            "axis `", ::core::stringify!($name), "` holds `Items`, so it is sized at run time: drop its size or its role"
        ));
        $crate::__declare_axis! { $(#[$($attribute)*])* $visibility $name [] = $size }
    };
    ($(#[$($attribute:tt)*])* $visibility:vis $name:ident [$($role:tt)*] = $size:expr) => {
        $(#[$($attribute)*])*
        ///
        /// An axis whose size is fixed at compile time.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[allow(dead_code)]
        $visibility struct $name;

        $crate::__declare_axis! {
            @implement $name [$($role)*],
            ::core::option::Option::Some($size),
            $crate::__private::Fixed<$crate::__private::Literal<{ $size }>>,
            |_axis| $size,
            |_size| Self
        }
    };
    (
        @implement $name:ident [$($role:tt)*],
        $fixed:expr, $sizing:ty, |$axis:ident| $size_of:expr, |$size:ident| $nearest:expr
    ) => {
        $crate::__declared! { [] $name }
        impl $crate::__private::Rigid for $name {}
        #[diagnostic::do_not_recommend]
        impl $crate::shape::Dim for $name {
            const SPEC: $crate::__private::AxisSpec =
                $crate::__private::AxisSpec::Named(::core::stringify!($name), $fixed);
            type Sizing = $sizing;
            type Or<__Other: $crate::shape::Dim> = Self;
            type IsOne = $crate::__private::No;
            type Spelling = $crate::__private::spelling!($crate $name);
            $crate::__declare_role! { $($role)* }

            #[inline]
            fn size(self) -> usize {
                let $axis = self;
                $size_of
            }
            #[inline]
            fn nearest($size: usize) -> Self {
                $nearest
            }
        }
        $crate::__label_itself! { [] $name }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __declare_role {
    () => {
        $crate::__declare_role! { @own Unstated }
    };
    (Items) => {
        $crate::__declare_role! { @own OfItems }
    };
    (Positions) => {
        $crate::__declare_role! { @own OfPositions }
    };
    (Causal) => {
        $crate::__declare_role! { @own OfCausal }
    };
    (Space) => {
        $crate::__declare_role! { @own OfSpace }
    };
    (Twin $base:ty) => {
        type Role = <$base as $crate::shape::Dim>::Role;
        type Base = <$base as $crate::shape::Dim>::Base;
        type Twin = Self;

        fn base(self) -> Self::Base {
            $crate::shape::Dim::nearest($crate::shape::Dim::size(self))
        }
        fn twin(self) -> Self {
            self
        }
    };
    (@own $Role:ident) => {
        type Role = $crate::__private::$Role;
        type Base = Self;
        type Twin = $crate::Prime<Self>;

        fn base(self) -> Self {
            self
        }
        fn twin(self) -> Self::Twin {
            $crate::Prime(self)
        }
    };
    ($other:ident $($base:ty)?) => {
        ::core::compile_error!(::core::concat!(
            "`",
            ::core::stringify!($other),
            "` is not a role of an axis: write `Items`, `Positions`, `Causal`, `Space` or `Twin<Other>`"
        ));
        $crate::__declare_role! {}
    };
}
