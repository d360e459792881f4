//! Has the binary built again when a built-in brain changes.

fn main() {
    println!("cargo::rerun-if-changed=brains");
}
