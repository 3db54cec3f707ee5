//! Seeded properties of the whole engine.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};

use super::{LIMIT, dialect, root};
use crate::library::{self, Overload};
use crate::{Program, Type, Value};

const FRAGMENTS: &str = "self . .? [ ] [? ( ) { } , : ? ! - + * / % == < in && || ' \" ''' r b \\ \\u 0 1 0x 1e 1.5 u é // \
    items title has all map optMap x null true size matches format dyn optional.of google.protobuf.Duration \n";

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Compiles, estimates and runs a text, and checks each error's span against the text.
fn exercise(source: &str) {
    let root = root();
    match Program::compile_any_type(source, dialect(36), &[("self", root.ty.clone())]) {
        Ok(program) => {
            program.estimate(&root, &mut |declaration| declaration.max_size);
            program.evaluate(&[Value::Null], LIMIT);
        }
        Err(errors) => assert!(
            errors
                .iter()
                .all(|error| source.get(error.span.range()).is_some())
        ),
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_text_panics(characters in prop::collection::vec(any::<char>(), 0..20)) {
        exercise(&String::from_iter(characters));
    }

    #[test]
    fn no_run_of_tokens_panics(
        parts in prop::collection::vec(prop::sample::select(FRAGMENTS.split(' ').collect::<Vec<_>>()), 0..12),
    ) {
        exercise(&parts.concat());
    }
}

/// Writes expressions of a wanted type, from the library's own signatures.
struct Writer {
    random: TestRng,
    overloads: Vec<&'static Overload>,
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len())].clone()
    }

    fn any_type(&mut self) -> Type {
        let overload = self.pick(&self.overloads.clone());
        overload.result.replace_variables(&|_| Type::Int)
    }

    fn leaf(&mut self, ty: &Type) -> String {
        let choices: &[&str] = match ty {
            Type::List(items) => return format!("[{}, {}]", self.leaf(items), self.leaf(items)),
            Type::Map(keys, values) => {
                return format!("{{{}: {}}}", self.leaf(keys), self.leaf(values));
            }
            Type::Optional(inner) => return format!("optional.of({})", self.leaf(inner)),
            Type::TypeOf(inner) => return format!("type({})", self.leaf(inner)),
            Type::Bool => &["true", "false"],
            Type::Int => &[
                "0",
                "1",
                "2",
                "-1",
                "9223372036854775807",
                "-9223372036854775808",
            ],
            Type::Uint => &["0u", "3u", "18446744073709551615u"],
            Type::Double => &["0.0", "-1.5", "1e308", "(0.0 / 0.0)"],
            Type::String => &[
                "''", "'é1'", "'1'", "'%s'", "'1.5Ki'", "'::1'", "'1.2.3'", "'/a?b'", "'99:00'",
            ],
            Type::Bytes => &["b''", r"b'\xff'"],
            Type::Duration => &["duration('1s')", "duration('-2562047h')"],
            Type::Timestamp => &["timestamp(0)", "timestamp('9999-12-31T23:59:59Z')"],
            Type::Url => &["url('https://a:1/b?c=d')"],
            Type::Quantity => &["quantity('1m')", "quantity('-8Ei')", "quantity('1e999')"],
            Type::Ip => &["ip('::1')", "ip('10.0.0.1')"],
            Type::Cidr => &["cidr('::/0')", "cidr('10.0.0.0/32')"],
            Type::Format => &["format.uri()"],
            Type::Semver => &["semver('1.2.3-a')"],
            _ => &["dyn(1)", "dyn('a')", "dyn([1.5])"],
        };
        self.pick(choices).into()
    }

    fn expression(&mut self, ty: &Type, depth: usize) -> String {
        let unknown = self.pick(&[Type::Int, Type::String, Type::Double, ty.clone()]);
        let concrete = |ty: &Type| ty.replace_variables(&|_| unknown.clone());
        let fitting: Vec<_> = self
            .overloads
            .iter()
            .copied()
            .filter(|overload| concrete(&overload.result) == *ty)
            .collect();
        if depth == 0 || fitting.is_empty() {
            return self.leaf(ty);
        }
        if let (Type::List(items), true) = (ty, self.random.random_bool(0.2)) {
            let list = self.expression(ty, depth - 1);
            let test = self.expression(&Type::Bool, depth - 1);
            return format!(
                "{list}.filter(x, {test}).map(x, {test} ? x : {})",
                self.leaf(items)
            );
        }
        let overload = self.pick(&fitting);
        let args: Vec<_> = overload
            .parameters
            .iter()
            .map(|parameter| self.expression(&concrete(parameter), depth - 1))
            .collect();
        match (overload.name.as_str(), args.as_slice()) {
            ("?:", [test, then, otherwise]) => format!("({test} ? {then} : {otherwise})"),
            ("[]", [holder, key]) => format!("{holder}[{key}]"),
            ("[?]", [holder, key]) => format!("{holder}[?{key}]"),
            (name, [receiver, rest @ ..]) if overload.is_method => {
                format!("{receiver}.{name}({})", rest.join(", "))
            }
            (name, [left, right]) if name.len() <= 2 => format!("({left} {name} {right})"),
            (name, _) => format!("({name}({}))", args.join(", ")),
        }
    }
}

fn has_type(value: &Value, ty: &Type) -> bool {
    match (value, ty) {
        (Value::List(list), Type::List(items)) => {
            list.items().iter().all(|item| has_type(item, items))
        }
        (Value::Map(map), Type::Map(keys, values)) => map
            .iter()
            .all(|(key, value)| has_type(&key, keys) && has_type(value, values)),
        (Value::Optional(Some(value)), Type::Optional(inner)) => has_type(value, inner),
        _ => value.fits(ty),
    }
}

#[test]
fn a_well_typed_expression_gives_a_value_of_its_type() {
    let operators = "?: [] [?] ! == != < <= > >= + - * / %".split(' ');
    let overloads = library::names()
        .chain(operators)
        .flat_map(library::overloads);
    let overloads = overloads
        .filter(|overload| dialect(36).offers(overload))
        .collect();
    let mut writer = Writer {
        random: TestRng::deterministic_rng(RngAlgorithm::ChaCha),
        overloads,
    };
    let mut values = 0;
    for round in 0..2000 {
        let wanted = writer.any_type();
        let source = writer.expression(&wanted, 1 + round % 3);
        let Ok(program) = Program::compile_any_type(&source, dialect(36), &[]) else {
            continue;
        };
        program.estimate(&root(), &mut |declaration| declaration.max_size);
        // `dyn` lets a value of any type through, by design.
        if let (Ok(value), false) = (program.evaluate(&[], LIMIT).result, source.contains("dyn")) {
            assert!(
                has_type(&value, program.type_of(program.tree.root)),
                "{source} gave {value:?}"
            );
            values += 1;
        }
    }
    assert!(values > 800, "only {values} expressions gave a value");
}
