mod properties;

use std::sync::Arc;

use super::*;
use crdvet_base::kube::KubeVersion;

const LIMIT: u64 = 1_000_000;

fn dialect(minor: u16) -> Dialect {
    Dialect::Kubernetes(KubeVersion::v1(minor))
}

/// `self`: an object with a string, a list of objects that hold lists, and awkward names.
fn root() -> Declaration {
    let text = |size| Arc::new(Declaration::scalar(Type::String, size));
    let object = |fields: Vec<(&str, Arc<Declaration>)>| {
        let fields = fields
            .into_iter()
            .map(|(name, field)| (escape(name).unwrap().into_owned(), field));
        Declaration::object(fields.collect(), vec!["raw".into()])
    };
    let item = object(vec![
        ("name", text(1000)),
        ("tags", Arc::new(Declaration::list(text(10), 3))),
    ]);
    object(vec![
        ("title", text(100)),
        ("replicas", Arc::new(Declaration::scalar(Type::Int, 0))),
        ("max-size", text(10)),
        ("namespace", text(10)),
        ("items", Arc::new(Declaration::list(Arc::new(item), 5))),
    ])
}

fn compile(source: &str, minor: u16) -> Result<Program, Vec<CompileError>> {
    Program::compile(source, dialect(minor), &[("self", root().ty)], &Type::Bool)
}

fn verdict(source: &str, minor: u16) -> &'static str {
    match compile(source, minor)
        .map(|program| program.evaluate(&[Map::default().into()], LIMIT).result)
    {
        Err(_) => "rejected",
        Ok(Err(_)) => "fails",
        Ok(Ok(Value::Bool(true))) => "true",
        Ok(Ok(_)) => "false",
    }
}

#[test]
fn agrees_with_the_recorded_verdicts() {
    let lines = include_str!("../../testdata/verdicts.txt").lines().skip(1);
    let wrong: Vec<String> = lines
        .map(|line| (line, verdict(&line[8..], 34)))
        .filter(|(line, verdict)| !line.starts_with(verdict))
        .map(|(line, verdict)| format!("{verdict}, not {line}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_lists_extension_comes_with_1_35() {
    for source in [
        "[3, 1, 2].sort() == [1, 2, 3] && ['bb', 'a'].sortBy(x, size(x)) == ['a', 'bb']",
        "[1, 2, 1].distinct().reverse() == [2, 1] && lists.range(4).slice(1, 3) == [1, 2]",
        "[[1], [2, 3]].flatten() == [1, 2, 3] && [[[1]], [[2]]].flatten(2) == [1, 2]",
    ] {
        assert_eq!(verdict(source, 35), "true", "{source}");
        assert_eq!(
            compile(source, 34).unwrap_err()[0].mistake,
            Mistake::TooNew,
            "{source}"
        );
    }
}

#[test]
fn names_in_backticks_come_with_1_37() {
    let source =
        "{'app.kubernetes.io/name': 1}.`app.kubernetes.io/name` == 1 && !has({'a': 1}.`a-b`)";
    assert_eq!(verdict(source, 37), "true");
    assert_eq!(compile(source, 36).unwrap_err()[0].mistake, Mistake::TooNew);
    // A schema's fields are declared by their escaped names.
    for source in [
        "self.`max-size` == ''",
        "`self`.title == ''",
        "self.title.`size`() == 1",
        "self.`a+b`",
    ] {
        assert_eq!(verdict(source, 37), "rejected", "{source}");
    }
}

#[test]
fn matches_as_a_function_has_a_price_from_1_37() {
    let cost = |source, minor| {
        compile(source, minor)
            .unwrap()
            .estimate(&root(), &mut |node| node.max_size)
            .cost
    };
    let function = "matches(self.title, '^[a-z]+$')";
    let method = "self.title.matches('^[a-z]+$')";
    assert_eq!(
        [cost(function, 36), cost(function, 37), cost(method, 37)],
        [3, 24, 24]
    );
}

#[test]
fn older_servers_keep_their_quirks() {
    assert_eq!(verdict("1 < 1.5", 28), "rejected");
    assert_eq!(verdict("[1].all(x, x < 1.5) && 1 < 1.5", 28), "true");
    assert_eq!(
        [32, 33].map(|minor| verdict(r"size('\ud800') == 1", minor)),
        ["true", "rejected"]
    );
    let chained = "optional.of(1).optMap(x, x).optMap(x, x).hasValue()";
    assert_eq!(
        [verdict(chained, 31), verdict(chained, 32)],
        ["rejected", "true"]
    );
}

#[test]
fn one_mistake_gives_one_message_at_its_place() {
    for (source, minor, place, advice) in [
        (
            "self.replica > 1 && self.replica < 9",
            34,
            "replica",
            "did you mean `replicas`?",
        ),
        (
            "replicas > 1",
            34,
            "replicas",
            "did you mean `self.replicas`?",
        ),
        ("slef.replicas > 1", 34, "slef", "did you mean `self`?"),
        (
            "self.max-size == ''",
            34,
            "max-size",
            "write `max__dash__size`",
        ),
        ("self.raw == 1", 34, "raw", "a `type`"),
        (
            "self.title.startswith('a')",
            34,
            "startswith",
            "did you mean `startsWith`?",
        ),
        (
            "self.title.length() > 1",
            34,
            "length",
            "did you mean `size`?",
        ),
        ("self.items.contains(1)", 34, "contains", "`item in list`"),
        (
            "self.items.name == ''",
            34,
            "name",
            "self.items.all(x, x.name",
        ),
        ("self.items.all(x, x.name)", 34, "x.name", "compare it"),
        (
            "self.items.filter(x, x.name).size() > 0",
            34,
            "x.name",
            "compare it",
        ),
        (
            "self.items.all(x.name != '')",
            34,
            "all",
            "list.all(x, condition)",
        ),
        (
            "true && self.replicas == 1.0",
            34,
            "self.replicas == 1.0",
            "`double(…)`",
        ),
        ("self.title == null", 34, "self.title == null", "`has(…)`"),
        ("self.title = 'a'", 34, "=", "`==`"),
        ("true and false", 34, "and", "`&&`"),
        ("size(self.title > 1", 34, "(", "add `)`"),
        (r"self.title.matches('\d')", 34, r"\d", r"`\\d`"),
        ("self.title.matches('(?!a)')", 34, "'(?!a)'", "RE2"),
        ("duration('1d') > duration('1h')", 34, "'1d'", "'1h30m'"),
        ("self.namespace == ''", 31, "namespace", "`__namespace__`"),
        (
            "sets.contains([1], [1])",
            29,
            "sets.contains",
            "needs Kubernetes 1.30",
        ),
        ("self.?title.hasValue()", 28, "?", "needs Kubernetes 1.29"),
        (
            "cel.bind(a, 1, a == 1)",
            34,
            "bind",
            "no function `cel.bind`",
        ),
    ] {
        let errors = compile(source, minor).unwrap_err();
        let [error] = errors.as_slice() else {
            panic!("{source}: {errors:?}")
        };
        assert_eq!(&source[error.span.range()], place, "{source}");
        let text = format!(
            "{} {}",
            error.message,
            error.help.as_deref().unwrap_or_default()
        );
        assert!(text.contains(advice), "{source}: {text}");
    }
    assert_eq!(
        compile("self.a == 1 || self.b == 1", 34).unwrap_err().len(),
        2
    );
}

#[test]
fn depth_and_length_have_the_servers_limits() {
    let nested = |open: &str, close: &str, depth| {
        format!("{}true{}", open.repeat(depth), close.repeat(depth))
    };
    for (open, close, most) in [
        ("(", ")", 249),
        ("!(true && ", " || false)", 249),
        ("", " == true", 250),
    ] {
        assert_ne!(
            verdict(&nested(open, close, most), 34),
            "rejected",
            "{open}{close}"
        );
        assert!(
            compile(&nested(open, close, most + 1), 34).unwrap_err()[0]
                .message
                .contains("250")
        );
    }
    assert_eq!(verdict(&nested("true && ", "", 12_000), 34), "true");
    assert!(
        compile(&nested("true && ", "", 12_500), 34).unwrap_err()[0]
            .message
            .contains("100000")
    );
}

#[test]
fn what_doubles_at_each_step_meets_a_limit() {
    let chain = |start: &str, link: &str| format!("dyn({start}{}) != null", link.repeat(60));
    assert_eq!(
        verdict(&chain("optional.of(1)", ".optMap(x, x)"), 34),
        "rejected"
    );
    assert_eq!(verdict(&chain("[1]", ".map(x, {x: x})"), 34), "rejected");
    assert_eq!(verdict(&chain("[1]", ".map(x, [x, x])"), 34), "fails");
    assert_eq!(
        verdict(&chain("['ab']", ".map(x, x.replace('', x))"), 34),
        "fails"
    );
    assert_eq!(
        verdict("lists.range(9223372036854775807).size() > 0", 35),
        "fails"
    );
}

#[test]
fn no_operator_absorbs_the_cost_limit() {
    let program = compile("[1, 2, 3].all(x, [1, 2, 3].all(y, x + y > 0)) || true", 34).unwrap();
    let cost = program.evaluate(&[Value::Null], LIMIT).cost;
    assert!(program.evaluate(&[Value::Null], cost).result.is_ok());
    assert_eq!(
        program
            .evaluate(&[Value::Null], cost - 1)
            .result
            .unwrap_err(),
        EvalError::TooCostly
    );
}

#[test]
fn an_olm_constraint_has_its_own_library() {
    let good = "properties.exists(p, p.type == 'olm.package' && semver_compare(p.value.version, '1.2') >= 0)";
    assert!(compile_olm_constraint(good).is_ok());
    assert!(compile_olm_constraint("[1, 'a'].size() == 2").is_ok());
    for bad in [
        "properties",
        "self == 1",
        "'a'.lowerAscii() == 'a'",
        "properties[?0].hasValue()",
    ] {
        assert!(compile_olm_constraint(bad).is_err(), "{bad}");
    }
    assert_eq!(verdict("semver_compare('1', '1') == 0", 34), "rejected");
}
