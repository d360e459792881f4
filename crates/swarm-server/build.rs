//! The page's files are built into the binary, and the macro that does so cannot tell cargo about them.

fn main() {
    println!("cargo::rerun-if-changed=web");
}
