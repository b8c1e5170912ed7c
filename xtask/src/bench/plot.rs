//! Draws the status reviews' CPU as bars.

const NAMES: [&str; 5] = ["admitd", "Tuned Go", "OPA", "controller-runtime", "Floor"];

pub fn draw(panels: [&(String, [f64; 5]); 2]) {
    let mut svg = String::from(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="760" height="200" font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="#fff"/>"##,
    );
    for (panel, (size, cpu)) in panels.into_iter().enumerate() {
        let left = 12 + panel * 380;
        svg += &format!("\n<text x=\"{left}\" y=\"24\" font-weight=\"bold\">µs of CPU per {size} status review</text>");
        for (row, server) in [4, 0, 1, 2, 3].into_iter().enumerate() {
            let (top, width, colour) = (
                42 + row * 30,
                190.0 * cpu[server] / cpu[2].max(cpu[3]),
                if server == 0 { "#1f6feb" } else { "#9aa4af" },
            );
            svg += &format!("\n<text x=\"{left}\" y=\"{}\">{}</text>", top + 15, NAMES[server]);
            svg += &format!(r#"<rect x="{}" y="{top}" width="{width:.1}" height="20" fill="{colour}"/>"#, left + 120);
            svg +=
                &format!(r#"<text x="{:.0}" y="{}">{:.0}</text>"#, left as f64 + 126.0 + width, top + 15, cpu[server]);
        }
    }
    std::fs::write(xtask::repository("docs/performance.svg"), svg + "\n</svg>\n").unwrap();
}
