//! A program that uses the whole documented interface of the first release.
//!
//! Nothing here runs. It stops compiling when a released item is removed or changed, and goes on compiling when one
//! is added. So a line here is never changed to suit the library: users' programs would break in the same way.
//!
//! A method is pinned by its type as a function pointer. One that is generic or `async` has no such type, and is
//! called from a function with the same signature.

#![allow(dead_code, reason = "these functions are only compiled, and never called")]
#![allow(clippy::type_complexity, reason = "each signature is spelt out as users see it")]

/// Compiles only if the type has all these traits, and is `Send`, `Sync` and `Unpin` as well.
macro_rules! implements {
    ($subject:ty $(: $($bound:path),+)?) => {
        const _: () = {
            const fn check<Subject: Send + Sync + Unpin $($(+ $bound)+)?>() {}
            check::<$subject>();
        };
    };
}

mod batches;
#[cfg(feature = "local")]
mod embedded_models;
mod evaluations;
mod history;
mod loading;
mod models;
mod reports;
mod runs;
