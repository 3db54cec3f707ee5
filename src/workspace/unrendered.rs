//! Reads the CRDs in a chart's templates without Helm. Most use actions only to be optional, and for labels.

/// Blanks the lines whose actions cannot change what a CRD accepts. Every line keeps its number.
///
/// Any other action stays, so that the CRD does not parse, or has an unknown value there.
pub fn blank_actions(template: &str) -> String {
    let lines: Vec<_> = template.lines().collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_action = |line: &str| line.trim_start().starts_with("{{");
    let is_content = |line: &str| {
        !is_action(line) && !matches!(line.trim_start().chars().next(), None | Some('#'))
    };
    // For each line, the first one with content from there on.
    let mut ahead: Vec<_> = (lines.iter().rev())
        .scan("", |next, line| {
            *next = if is_content(line) { line } else { *next };
            Some(*next)
        })
        .collect();
    // The keys that the line is under, and the indentation of the second.
    let (mut top, mut second, mut depth) = ("", "", None);
    let (mut text, mut is_comment) = (String::new(), false);
    for line in lines {
        let next = ahead.pop().unwrap_or_default();
        let action = line.trim_start().trim_start_matches(['{', '-', ' ']);
        if is_comment || is_action(line) && action.starts_with("/*") {
            is_comment = !line.contains("*/");
            text.push('\n');
            continue;
        }
        let is_sibling = |line: &str| {
            depth.is_none_or(|it| indent(line) <= it) && !line.trim_start().starts_with("- ")
        };
        let key = line.trim().split(':').next().unwrap_or_default();
        let word = action.split([' ', '}', '-']).next();
        let is_blanked = if is_action(line) {
            let is_between_fields = matches!(word, Some("if" | "end")) && is_sibling(next);
            if is_between_fields && indent(next) == 0 {
                top = "";
            }
            top != "spec" || second == "conversion" || is_between_fields
        } else {
            if is_content(line) && indent(line) == 0 {
                (top, second, depth) = (key, "", None);
            } else if is_content(line) && is_sibling(line) {
                (second, depth) = (key, Some(indent(line)));
            }
            line.contains("{{") && indent(line) > 0 && (top == "metadata" || second == "conversion")
        };
        text += if is_blanked { "" } else { line };
        text.push('\n');
    }
    text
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
