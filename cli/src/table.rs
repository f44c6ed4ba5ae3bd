//! Tables of figures for a terminal.

/// Figures are set to the right, and the last column, which is a name, to the left. With no rows there is no table.
pub fn table<const N: usize>(
    title: &str,
    heads: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let lines = Vec::from_iter([heads.map(String::from)].into_iter().chain(rows));
    if lines.len() == 1 {
        return String::new();
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].len()).max().unwrap_or(0));
    let mut text = format!("{title}\n");
    for line in &lines {
        for (figure, width) in line[..N - 1].iter().zip(widths) {
            text += &format!("  {figure:>width$}");
        }
        text += &format!("  {}\n", printable(&line[N - 1]));
    }
    text
}

/// A name cannot steer the terminal, or start a line of its own.
pub fn printable(name: &str) -> String {
    let letter =
        |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() };
    name.chars().map(letter).collect()
}
