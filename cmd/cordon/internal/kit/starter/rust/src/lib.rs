//! This is a Cordon tool. It reads `key = value` lines as a Markdown table.

pub mod cordon;

/// Keeps a text from ending its cell, or turning into markup.
fn cell(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.trim().chars() {
        if "\\|<[*`".contains(c) {
            escaped.push('\\');
        }
        escaped.push(if c == '\r' { ' ' } else { c });
    }
    escaped
}

fn table(document: &str) -> String {
    let mut out = String::from("| key | value |\n| --- | --- |\n");
    for (i, line) in document.lines().map(str::trim).enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match line.split_once('=') {
            Some((key, value)) => out += &format!("| {} | {} |\n", cell(key), cell(value)),
            None => cordon::warn(&format!("line {} has no \"=\", and is left out", i + 1)),
        }
    }
    out
}

/// Serves one call.
#[no_mangle]
pub extern "C" fn cordon_call_v1() {
    match cordon::input("file/document") {
        Some(document) => cordon::write(&table(&String::from_utf8_lossy(&document))),
        None => cordon::fail("invalid_input", "the document is missing"),
    }
}
