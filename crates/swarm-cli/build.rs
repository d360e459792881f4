//! Has the binary built again when a built-in brain changes, and sizes its stack.

/// Brains are loaded and run on the main thread, for which Windows would give an eighth of what Linux and macOS do.
const MAIN_STACK: usize = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=brains");
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:{MAIN_STACK}");
    } else if target.contains("windows") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,{MAIN_STACK}");
    }
}
