//! Copies the packages of the standard plugins to `OUT_DIR`, from which maturin adds them to the
//! wheel. That is maturin's only way to take packages from several folders.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    // Files of an earlier build may since have been deleted.
    fs::remove_dir_all(&out)?;
    fs::create_dir(&out)?;
    // An editable install reads the plugins where they are: see backend.py.
    println!("cargo::rerun-if-env-changed=SIGT_EDITABLE");
    if env::var_os("SIGT_EDITABLE").is_some() {
        return Ok(());
    }
    println!("cargo::rerun-if-changed=../../plugins");
    for plugin in fs::read_dir("../../plugins")? {
        let plugin = plugin?;
        let name = format!("sigt_{}", plugin.file_name().display());
        let package = plugin.path().join(&name);
        let is_installed_separately = plugin.path().join("pyproject.toml").exists();
        if package.join("__init__.py").exists() && !is_installed_separately {
            copy_folder(&package, &out.join(name))?;
        }
    }
    Ok(())
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if !entry.path().is_dir() {
            fs::copy(entry.path(), target)?;
        } else if entry.file_name() != "__pycache__" {
            copy_folder(&entry.path(), &target)?;
        }
    }
    Ok(())
}
