//! Options as typed constants.
//!
//! A declaration starts as an option that may be absent, and [`Opt::default`] makes it one that always has a value. So
//! the type that [`Settings::get`](crate::Settings::get) gives cannot disagree with the declaration.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, RangeInclusive};
use std::path::PathBuf;

use crate::Choices;
use crate::spec::{Kind, Spec, Support};

/// Declares a [`Group`](crate::Group) and a constant for each of its options, all with the group's visibility.
///
/// The group is given by its name, its title and, unless its options simply work, its [`Support`].
#[macro_export]
macro_rules! group {
    ($(#[$meta:meta])* $vis:vis const $group:ident = ($name:expr, $title:expr); $($options:tt)*) => {
        $crate::group! { $(#[$meta])* $vis const $group = ($name, $title, $crate::Support::Works); $($options)* }
    };
    (
        $(#[$meta:meta])* $vis:vis const $group:ident = ($name:expr, $title:expr, $support:expr);
        $($option:ident: $type:ty = $declaration:expr;)*
    ) => {
        $(#[$meta])*
        #[doc = concat!("The options of the section ", stringify!($title), ".")]
        $vis const $group: $crate::Group =
            $crate::Group { name: $name, title: $title, support: $support, options: &[$($option.spec),*] };
        $(
            #[doc = concat!("An option of the section ", stringify!($title), ".")]
            $vis const $option: $crate::Opt<$type> = $declaration;
        )*
    };
}

/// An option whose value is a `T`.
pub struct Opt<T> {
    /// The declaration without its type.
    pub spec: Spec,
    value: PhantomData<fn() -> T>,
}

/// The type of an option whose value is read as a `&str`.
pub enum Text {}

/// A type that an option may have.
pub trait Value {
    /// What reading the option gives.
    type Output<'a>;

    /// Converts text that has been checked against the declaration. `None` stands for no value.
    fn convert(text: Option<&str>) -> Self::Output<'_>;
}

/// A type that a numeric option may have.
pub trait Number {
    /// The values that the type holds.
    const RANGE: RangeInclusive<i128>;
}

impl<T: Value> Value for Option<T> {
    type Output<'a> = Option<T::Output<'a>>;

    fn convert(text: Option<&str>) -> Self::Output<'_> {
        text.is_some().then(|| T::convert(text))
    }
}

impl Value for Text {
    type Output<'a> = &'a str;

    fn convert(text: Option<&str>) -> &str {
        text.unwrap_or_default()
    }
}

impl Value for PathBuf {
    type Output<'a> = Self;

    fn convert(text: Option<&str>) -> Self {
        text.unwrap_or_default().into()
    }
}

impl Value for bool {
    type Output<'a> = Self;

    fn convert(text: Option<&str>) -> Self {
        text == Some("true")
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            const RANGE: RangeInclusive<i128> = Self::MIN as i128..=Self::MAX as i128;
        }

        impl Value for $type {
            type Output<'a> = Self;

            fn convert(text: Option<&str>) -> Self {
                text.and_then(|text| text.parse().ok()).expect("the value is in the declared range, which fits the type")
            }
        }
    )*};
}

numbers!(u16, u32, u64, usize, i64);

const fn declare<T>(name: &'static str, kind: Kind, help: &'static str) -> Opt<Option<T>> {
    let support = Support::Works;
    Opt::of(Spec { name, kind, help, default: None, support, flag_only: false, own: false, may_be_empty: false })
}

/// Declares a boolean that is false unless given.
pub const fn switch(name: &'static str, help: &'static str) -> Opt<bool> {
    boolean(name, help).default("false")
}

/// Declares a boolean without a default.
pub const fn boolean(name: &'static str, help: &'static str) -> Opt<Option<bool>> {
    declare(name, Kind::Boolean, help)
}

/// Declares text.
pub const fn text(name: &'static str, help: &'static str) -> Opt<Option<Text>> {
    declare(name, Kind::Text, help)
}

/// Declares text that a flag may leave out.
pub const fn optional_text(name: &'static str, help: &'static str) -> Opt<Option<Text>> {
    declare(name, Kind::OptionalText, help)
}

/// Declares text that may hold a credential, and so is never shown.
pub const fn secret(name: &'static str, help: &'static str) -> Opt<Option<Text>> {
    declare(name, Kind::Secret, help)
}

/// Declares one of the words of `T`, which may be given in any case.
pub const fn one_of<T: Choices>(name: &'static str, help: &'static str) -> Opt<Option<T>> {
    declare(name, Kind::Choice(T::WORDS), help)
}

/// Declares one of `words` that come from a list elsewhere. It is read as it is spelled there.
pub const fn choice(name: &'static str, words: &'static [&'static str], help: &'static str) -> Opt<Option<Text>> {
    declare(name, Kind::Choice(words), help)
}

/// Declares the name of a file or directory.
pub const fn path(name: &'static str, help: &'static str) -> Opt<Option<PathBuf>> {
    declare(name, Kind::Path, help)
}

/// Declares a whole number. A constant whose `range` does not fit its type does not compile.
pub const fn number<T: Number>(name: &'static str, range: RangeInclusive<i64>, help: &'static str) -> Opt<Option<T>> {
    let least = *range.start();
    let most = *range.end();
    assert!(*T::RANGE.start() <= least as i128 && most as i128 <= *T::RANGE.end(), "the range must fit the type");
    declare(name, Kind::Number(least, most), help)
}

/// Declares a TCP or UDP port.
pub const fn port(name: &'static str, help: &'static str) -> Opt<Option<u16>> {
    number(name, 1..=u16::MAX as i64, help)
}

/// Declares a number from 0 to the largest `int` of Java.
pub const fn count<T: Number>(name: &'static str, help: &'static str) -> Opt<Option<T>> {
    number(name, 0..=i32::MAX as i64, help)
}

/// Declares a number from 1 to the largest `int` of Java.
pub const fn positive<T: Number>(name: &'static str, help: &'static str) -> Opt<Option<T>> {
    number(name, 1..=i32::MAX as i64, help)
}

/// Declares any whole number.
pub const fn integer(name: &'static str, help: &'static str) -> Opt<Option<i64>> {
    declare(name, Kind::INTEGER, help)
}

impl<T> Opt<Option<T>> {
    /// Gives the option a default, so that it always has a value.
    pub const fn default(self, value: &'static str) -> Opt<T> {
        Opt::of(Spec { default: Some(value), ..self.spec })
    }
}

impl Opt<bool> {
    /// Makes a switch true unless given.
    pub const fn on(self) -> Self {
        Self::of(Spec { default: Some("true"), ..self.spec })
    }
}

impl<T> Opt<T> {
    const fn of(spec: Spec) -> Self {
        Self { spec, value: PhantomData }
    }

    /// The same option, typed like one without a default, for code that reads either.
    pub const fn optional(self) -> Opt<Option<T>> {
        Opt::of(self.spec)
    }

    /// Sets [`Spec::flag_only`].
    pub const fn flag_only(self) -> Self {
        Self::of(Spec { flag_only: true, ..self.spec })
    }

    /// Sets [`Spec::own`].
    pub const fn own(self) -> Self {
        Self::of(Spec { own: true, ..self.spec })
    }

    /// Sets [`Spec::may_be_empty`].
    pub const fn may_be_empty(self) -> Self {
        Self::of(Spec { may_be_empty: true, ..self.spec })
    }

    /// Sets [`Support::Noted`].
    pub const fn noted(self, why: &'static str) -> Self {
        Self::of(Spec { support: Support::Noted(why), ..self.spec })
    }

    /// Sets [`Support::Only`].
    pub const fn only(self, producers: &'static [&'static str]) -> Self {
        Self::of(Spec { support: Support::Only(producers), ..self.spec })
    }

    /// Sets [`Support::Refused`].
    pub const fn refused_except(self, except: &'static [&'static str]) -> Self {
        Self::of(Spec { support: Support::Refused { except }, ..self.spec })
    }

    /// Sets [`Support::Superseded`].
    pub const fn superseded(self, remedy: &'static str) -> Self {
        Self::of(Spec { support: Support::Superseded(remedy), ..self.spec })
    }
}

/// Lets an option of any type be passed where only its declaration matters.
impl<T> Deref for Opt<T> {
    type Target = Spec;

    fn deref(&self) -> &Spec {
        &self.spec
    }
}

impl<T> fmt::Display for Opt<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)
    }
}
