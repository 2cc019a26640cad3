//! Which module may import which, and that the manual lists every diagnostic.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Any module may import these, each of which imports only those before it.
const FOUNDATIONS: [&str; 8] = ["number", "diagnostic", "define", "leftovers", "files", "limits", "budget", "base"];

/// Each module, with what else it may import. That always stands above it.
const LAYERS: [(&str, &str); 25] = [
    ("group", ""),
    ("ir", "group"),
    ("gates", "group ir"),
    ("syntax", ""),
    ("model", "group syntax"),
    ("lower", "group ir gates model"),
    ("synthesis", "ir gates model lower"),
    ("circuit", "group ir gates"),
    ("recheck", "group ir"),
    ("registers", "group syntax model"),
    ("laws", ""),
    ("symmetry", "group ir model lower synthesis recheck"),
    ("quotient", "group ir model lower"),
    ("marked", "group ir gates model lower synthesis quotient"),
    ("listing", "group ir quotient marked"),
    ("symbolic", "group ir gates symmetry marked"),
    ("sat", "ir gates marked"),
    ("measure", "group ir model lower quotient marked listing"),
    ("simulate", "group ir gates model lower quotient marked measure"),
    ("audit", "group ir gates model lower synthesis symmetry quotient marked measure simulate"),
    ("verify", "group ir gates model lower symmetry quotient marked listing"),
    ("formats", "ir gates circuit"),
    (
        "query",
        "group ir gates syntax model lower synthesis circuit recheck registers laws symmetry quotient marked listing \
         symbolic sat audit measure simulate verify",
    ),
    ("lsp", "group syntax model registers symmetry query"),
    ("api", "ir model circuit symmetry measure query"),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Each file of the product with its module, and its code without comments and without the tests at its end.
fn product() -> Vec<(PathBuf, String, String)> {
    let source = root().join("src");
    let is_test =
        |path: &Path| path.iter().any(|part| ["tests", "tests.rs", "testing"].map(Some).contains(&part.to_str()));
    let paths = files_under(&source).into_iter().map(|path| path.strip_prefix(&source).unwrap().to_owned());
    let read = |path: PathBuf| {
        let text = fs::read_to_string(source.join(&path)).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs").to_owned();
        (path, module, code.join("\n"))
    };
    paths.filter(|path| path.extension().is_some_and(|it| it == "rs") && !is_test(path)).map(read).collect()
}

#[test]
fn modules_import_only_what_their_layer_allows() {
    let order: Vec<&str> = FOUNDATIONS.into_iter().chain(LAYERS.map(|(module, _)| module)).collect();
    let mut breaches = Vec::new();
    // The command line, and the root, may import anything.
    for (path, module, code) in product().into_iter().filter(|file| !["cli", "lib", "main"].contains(&&*file.1)) {
        let place = order.iter().position(|known| *known == module).unwrap_or_else(|| panic!("{module} has no layer"));
        let allowed = LAYERS.iter().find(|layer| layer.0 == module).map_or("", |layer| layer.1);
        for rest in code.split("crate::").skip(1) {
            let imported = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            let is_listed = FOUNDATIONS.contains(&imported) || allowed.split_whitespace().any(|it| it == imported);
            if imported != module && !(is_listed && order[..place].contains(&imported)) {
                breaches.push(format!("{} imports `{imported}`", path.display()));
            }
        }
    }
    assert_eq!(breaches, [""; 0]);
}

fn codes_in(text: &str) -> impl Iterator<Item = String> {
    let is_code = |word: &&str| word.len() == 5 && word.starts_with(['E', 'W']) && word[1..].parse::<u16>().is_ok();
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_code).map(str::to_owned)
}

#[test]
fn the_manual_lists_every_diagnostic_and_no_other() {
    let raised: BTreeSet<String> = product().iter().flat_map(|(_, _, code)| codes_in(code)).collect();
    let listed: BTreeSet<String> = codes_in(&fs::read_to_string(root().join("docs/diagnostics.md")).unwrap()).collect();
    assert_eq!(Vec::from_iter(raised.symmetric_difference(&listed)), [""; 0]);
}
