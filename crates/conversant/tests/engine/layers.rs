use std::collections::HashMap;
use std::path::{Path, PathBuf};

use regex::Regex;

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|path| path.exists())),
    }
}

#[test]
fn each_module_imports_only_from_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (root, pattern) = (std::fs::read_to_string(source.join("lib.rs")).unwrap(), |text| Regex::new(text).unwrap());
    let modules = Vec::from_iter(pattern(r"(?m)^mod (\w+);").captures_iter(&root).map(|found| found[1].to_owned()));
    let word = pattern(r"\w+");
    // A name that the crate exports stands for the module that defines it.
    let mut layers = HashMap::<&str, usize>::from_iter(modules.iter().map(String::as_str).zip(0..));
    for (_, [module, names]) in pattern(r"pub use (\w+)::([^;]+);").captures_iter(&root).map(|found| found.extract()) {
        if let Some(&layer) = layers.get(module) {
            layers.extend(word.find_iter(names).map(|name| (name.as_str(), layer)));
        }
    }

    let (import, mut imports) = (pattern(r"crate::(\{[^}]*\}|\w+)"), 0);
    for (layer, module) in modules.iter().enumerate() {
        for file in rust_files(&source.join(module)) {
            let text = std::fs::read_to_string(&file).unwrap();
            let code = String::from_iter(text.lines().filter(|line| !line.trim_start().starts_with("//")));
            for name in import.captures_iter(&code).flat_map(|found| word.find_iter(found.get(1).unwrap().as_str())) {
                imports += 1;
                let imported = layers.get(name.as_str());
                assert!(imported.is_none_or(|&other| other <= layer), "{} imports {}", file.display(), name.as_str());
            }
        }
    }
    assert!(imports > 100, "the imports were not found");
}
