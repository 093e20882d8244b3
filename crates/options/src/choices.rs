//! Options that take one of a few words.

use crate::Value;

/// Declares the type of an option that takes one of some words, with the value that each word gives.
///
/// ```
/// use rowtide_options::{choices, group, one_of};
///
/// choices!(Retries: u32 { "never" => 0, "once" => 1 });
/// group! {
///     const GROUP = ("retries", "Retries");
///     RETRY: Retries = one_of("retry", "How often to try again.").default("once");
/// }
/// ```
#[macro_export]
macro_rules! choices {
    ($vis:vis $name:ident: $output:ty { $($word:literal => $value:expr),+ $(,)? }) => {
        #[doc = concat!("The type of an option that takes one of:" $(, " `", $word, "`")+)]
        $vis enum $name {}

        impl $crate::Choices for $name {
            const WORDS: &[&str] = &[$($word),+];
        }

        impl $crate::Value for $name {
            type Output<'a> = $output;

            fn convert(text: Option<&str>) -> $output {
                match text {
                    $(Some($word) => $value,)+
                    _ => unreachable!("the value is one of the declared words"),
                }
            }
        }
    };
}

/// A type that [`choices!`] has declared.
pub trait Choices: Value {
    /// The words, in the order of the help.
    const WORDS: &[&str];
}
