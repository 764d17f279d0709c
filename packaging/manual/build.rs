fn main() {
    // For a universal package, we link against an older glibc than libslurm needs.
    println!("cargo::rustc-link-arg=-Wl,--allow-shlib-undefined");
}
