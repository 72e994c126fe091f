use std::{fs, path::Path};

fn sources(path: &Path) -> Vec<String> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(fs::read_to_string(path.with_extension("rs"))),
    }
}

#[test]
fn a_module_imports_only_those_that_lib_lists_above_it() {
    let listed = include_str!("../lib.rs").lines().filter_map(|line| line.strip_prefix("mod "));
    let modules: Vec<&str> = listed.map(|name| name.trim_end_matches(';')).collect();
    assert!(modules.len() > 10);
    for (position, module) in modules.iter().enumerate() {
        let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module));
        assert!(!files.is_empty(), "{module}");
        for file in files {
            let code = file.split("#[cfg(test)]\nmod tests").next().unwrap();
            for later in &modules[position + 1..] {
                let paths = ["crate::", "crate::{"].map(|start| format!("{start}{later}"));
                assert!(!paths.iter().any(|path| code.contains(path)), "{module} imports {later}");
            }
        }
    }
}
