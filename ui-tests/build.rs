//! Lists the cases, and gathers their twins into one test binary, which links far sooner than one each would.

use std::{env, fmt::Write, fs, io, path::Path, path::PathBuf};

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=cases");
    let (mut cases, mut twins) = (Vec::new(), String::new());
    for folder in sorted_entries(Path::new("cases"))?.iter().filter(|path| path.is_dir()) {
        let family = file_name(folder);
        writeln!(twins, "mod r#{family} {{")?;
        for file in sorted_entries(folder)?.iter().map(|path| file_name(path)) {
            if let Some(name) = file.strip_suffix(".rs").filter(|name| !name.ends_with(".fixed")) {
                writeln!(twins, "twin!(r#{name}, \"/cases/{family}/{name}.fixed.rs\");")?;
                cases.push(format!("{family}/{name}"));
            }
        }
        writeln!(twins, "}}")?;
    }
    let output = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(output.join("cases.rs"), format!("&{cases:?}"))?;
    Ok(fs::write(output.join("twins.rs"), twins)?)
}
