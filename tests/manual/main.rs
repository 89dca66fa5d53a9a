//! The manual's pages: their snippets are tested, and their links lead somewhere.

use std::{
    fs,
    path::{Path, PathBuf},
};

const DOCTESTS: &str = include_str!("../src/manual.rs");

#[test]
fn each_snippet_is_a_doctest_that_reads_the_same_on_github() {
    for page in pages() {
        let text = read(&page);
        let snippets: Vec<_> = fenced(&text).filter(|block| block.starts_with("rust")).collect();
        assert!(
            snippets.is_empty() || DOCTESTS.contains(&format!("\"../../{page}\"")),
            "add {page} to tests/src/manual.rs"
        );
        for line in snippets.iter().flat_map(|snippet| snippet.lines()).map(str::trim) {
            assert!(line != "#" && !line.starts_with("# "), "only rustdoc hides {page}'s `{line}`");
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = read(&page);
        let links = prose(&text).flat_map(|text| text.split("](").skip(1));
        for (link, _) in links.filter_map(|rest| rest.split_once(')')) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let own = root().join(&page);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            let found = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            if !found && !link.contains("://") {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "these links are broken: {broken:#?}");
}

#[test]
fn each_example_is_in_the_index() {
    let (index, examples) = (read("cl/examples/README.md"), files("cl/examples", ".rs"));
    for name in examples {
        assert!(index.contains(&format!("]({name})")), "add {name} to cl/examples/README.md");
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn files(folder: &str, ending: &str) -> Vec<String> {
    let entries = root().join(folder).read_dir().unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = names.filter(|name| name.ends_with(ending)).collect();
    assert!(!names.is_empty(), "{folder} has no {ending} files");
    names
}

/// By their paths from the root.
fn pages() -> impl Iterator<Item = String> {
    let docs = files("docs", ".md").into_iter().map(|name| format!("docs/{name}"));
    docs.chain(["README.md", "cl/examples/README.md"].map(String::from))
}

fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2)
}

/// Each block of code, starting with its language.
fn fenced(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").skip(1).step_by(2)
}

/// Whether GitHub gives one of the page's headings this anchor.
fn has_heading(page: &Path, anchor: &str) -> bool {
    prose(&read(page)).flat_map(str::lines).filter(|line| line.starts_with('#')).any(|line| {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).eq(anchor.chars())
    })
}
