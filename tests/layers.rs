//! The import order of docs/architecture.md.

use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn modules_import_only_from_those_above_them() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let table = manual
        .lines()
        .skip_while(|line| !line.starts_with("| Module"))
        .skip(2)
        .take_while(|line| !line.is_empty());
    let layers: Vec<_> = table.map(|row| row.split('`').nth(1).unwrap()).collect();
    for file in sources(&root.join("src")) {
        let module = file.strip_prefix(root.join("src")).unwrap().iter().next().unwrap();
        let module = Path::new(module).file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let own = layers
            .iter()
            .position(|&layer| layer == module)
            .unwrap_or_else(|| panic!("{module} is not in the table"));
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(module == "gpu" || !text.contains("wgpu::"), "{} uses wgpu", file.display());
        // Tests may use anything, and stand at the end of a file or in one of their own.
        if file.ends_with("tests.rs") {
            continue;
        }
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for path in product.split("crate::").skip(1) {
            let imported = path.split(|c: char| !c.is_ascii_lowercase()).next().unwrap();
            assert!(
                layers[..=own].contains(&imported),
                "{} imports crate::{}",
                file.display(),
                path.lines().next().unwrap()
            );
        }
    }
}
