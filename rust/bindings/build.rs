//! Stops a build that would install without the standard plugins.

use std::path::Path;

fn main() {
    let packages = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../python");
    println!("cargo::rerun-if-changed=build.rs");
    // Without support for links, git checks each one out as a small text file.
    for entry in packages.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with("sigt_") && !entry.path().is_dir() {
            println!(
                "cargo::error={} should be a link to a folder; clone with `git -c core.symlinks=true clone`",
                entry.path().display()
            );
        }
    }
}
