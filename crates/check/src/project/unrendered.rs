//! Reads the CRDs in a chart's templates without Helm. Most use actions only to be optional, and
//! for labels.

/// Blanks the lines whose actions cannot change what a CRD accepts. Every line keeps its number.
///
/// Any other action stays, so that the CRD does not parse, or has an unknown value there.
pub fn blank_actions(template: &str) -> String {
    let lines: Vec<_> = template.lines().collect();
    let mut position = PositionInCrd::default();
    let mut is_in_comment = false;
    let mut text = String::new();
    for (&line, next_content) in lines.iter().zip(next_content_lines(&lines)) {
        let is_blanked =
            if is_in_comment || (is_action(line) && inside_action(line).starts_with("/*")) {
                is_in_comment = !line.contains("*/");
                true
            } else if is_action(line) {
                position.pass_action(line, next_content)
            } else {
                position.pass_plain_line(line)
            };
        if !is_blanked {
            text.push_str(line);
        }
        text.push('\n');
    }
    text
}

/// The two outermost keys that the current line is under, such as `spec` and `conversion`.
#[derive(Default)]
struct PositionInCrd<'t> {
    top_key: &'t str,
    second_key: &'t str,
    second_indent: Option<usize>,
}

impl<'t> PositionInCrd<'t> {
    /// Whether the line starts one of those two keys, and so lies outside any version's schema.
    fn starts_outer_key(&self, line: &str) -> bool {
        self.second_indent
            .is_none_or(|second_indent| indent(line) <= second_indent)
            && !line.trim_start().starts_with("- ")
    }

    /// Moves past a line that starts with an action, and returns whether it can be blanked.
    fn pass_action(&mut self, line: &str, next_content: &str) -> bool {
        let keyword = inside_action(line).split([' ', '}', '-']).next();
        let is_between_fields =
            matches!(keyword, Some("if" | "end")) && self.starts_outer_key(next_content);
        if is_between_fields && indent(next_content) == 0 {
            self.top_key = "";
        }
        is_between_fields || self.top_key != "spec" || self.second_key == "conversion"
    }

    /// Moves past any other line, and returns whether it has an action that can be blanked with it.
    fn pass_plain_line(&mut self, line: &'t str) -> bool {
        let key = line.trim().split(':').next().unwrap_or_default();
        if has_content(line) && indent(line) == 0 {
            *self = Self {
                top_key: key,
                ..Self::default()
            };
        } else if has_content(line) && self.starts_outer_key(line) {
            self.second_key = key;
            self.second_indent = Some(indent(line));
        }
        line.contains("{{")
            && indent(line) > 0
            && (self.top_key == "metadata" || self.second_key == "conversion")
    }
}

/// Returns, for each line, the first line with content from there on.
fn next_content_lines<'t>(lines: &[&'t str]) -> Vec<&'t str> {
    let mut found = Vec::new();
    let mut next = "";
    for line in lines.iter().rev() {
        if has_content(line) {
            next = line;
        }
        found.push(next);
    }
    found.reverse();
    found
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_action(line: &str) -> bool {
    line.trim_start().starts_with("{{")
}

/// Returns what follows the `{{` or `{{-` that opens an action.
fn inside_action(line: &str) -> &str {
    line.trim_start().trim_start_matches(['{', '-', ' '])
}

/// Whether the line is neither blank, a comment nor an action.
fn has_content(line: &str) -> bool {
    let text = line.trim_start();
    !text.is_empty() && !text.starts_with('#') && !is_action(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(template: &str) -> String {
        let text = blank_actions(template);
        assert_eq!(text.lines().count(), template.lines().count());
        text.lines()
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join("|")
    }

    #[test]
    fn blanks_what_is_around_the_schema() {
        let template = "{{- /*\nWhy\n*/ -}}\n{{- if .Values.crds }}\nmetadata:\n  labels:\n    a: {{ .A }}-x\n    \
            {{- include \"labels\" . | nindent 4 }}\nspec:\n  {{- if .Values.hook }}\n  conversion:\n    a: {{ .A }}\n  \
            {{- end }}\n  versions:\n  - name: v1\n{{- end }}\n{{- with .Values.more }}\n---\nkind: A\n{{ end }}";
        assert_eq!(
            kept(template),
            "metadata:|  labels:|spec:|  conversion:|  versions:|  - name: v1|---|kind: A"
        );
    }

    #[test]
    fn keeps_what_may_change_the_schema() {
        for action in [
            "{{ if .A }}\n  - name: v2",
            "{{ if .A }}\n    served: true",
            "{{ toYaml .A }}",
            "{{ else }}\n  a: b",
        ] {
            assert!(
                kept(&format!("spec:\n  versions:\n  - name: v1\n{action}")).contains("{{"),
                "{action}"
            );
        }
    }
}
