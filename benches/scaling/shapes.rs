//! The ways in which an input can grow, each with the command to run on it.

use crate::inputs::{
    RULED, config_map, copies, crd, enumeration, fields, file, go_module, list, many, names,
    operator, package, pod, repeat, requiring, resource, simple, suite, version,
};

/// A name, the command, its exit status, and the input of a given size. `OLD` and `NEW` are files,
/// with a line of `=` between them in the input. `FOLDER` has a file for each document of `NEW`.
/// `TREE` is a folder of what `file` gives.
pub type Shape = (&'static str, &'static str, i32, fn(usize) -> String);

const LINT: &str = "lint OLD --output json";
const DIFF: &str = "diff OLD NEW --output json";

pub const SHAPES: &[Shape] = &[
    ("documents", LINT, 0, |n| many(n / 10, "{type: object}")),
    ("versions", LINT, 0, |n| {
        crd(
            "w",
            &Vec::from_iter((1..n / 2).map(|i| version(i, "{type: object}"))),
        )
    }),
    ("properties", LINT, 0, |n| {
        simple(&fields(n, "{type: string}"))
    }),
    ("required properties", LINT, 0, |n| {
        let required = format!("{{required: [{}], ", repeat(n, ",", |i| format!("p{i}")));
        let values = repeat(n, ",", |i| format!("p{i}: a"));
        simple(&fields(n, "{type: string}").replacen('{', &required, 1))
            + &resource(&format!("{{{values}}}"))
    }),
    ("defaults", LINT, 0, |n| {
        simple(&fields(n, "{type: string, default: a}")) + &resource("{}")
    }),
    ("enum values", LINT, 0, |n| {
        simple(&list(&enumeration(n * 5))) + &resource(&names(n * 5))
    }),
    ("list items", LINT, 0, |n| {
        simple(
            "{type: array, x-kubernetes-list-type: set, items: {type: string, pattern: '^v[0-9]+$'}}",
        ) + &resource(&names(n * 5))
    }),
    ("rules on one field", LINT, 0, |n| {
        let rules = repeat(n / 4, ",", |i| format!("{{rule: self != -{i}}}"));
        simple(&format!(
            "{{type: integer, x-kubernetes-validations: [{rules}]}}"
        )) + &resource("1")
    }),
    ("fields with a rule", LINT, 0, |n| {
        simple(&fields(n / 4, RULED))
    }),
    ("rules over budget", LINT, 1, |n| {
        let rule = "x-kubernetes-validations: [{rule: \"self.all(x, x.contains('-'))\"}]";
        simple(&fields(
            n / 20,
            &format!("{{type: array, items: {{type: string}}, {rule}}}"),
        ))
    }),
    ("resources with CEL", LINT, 0, |n| {
        simple(&fields(n / 20, RULED)) + &resource("{p1: 1}").repeat(n / 2)
    }),
    ("findings in a CRD", LINT, 1, |n| {
        simple(&fields(n / 2, "{type: array, maxLenght: 1}"))
    }),
    ("findings in a resource", LINT, 1, |n| {
        simple(&list("{type: integer}")) + &resource(&names(n))
    }),
    ("findings as text", "lint OLD", 1, |n| {
        simple(&fields(n / 4, "{type: array}"))
    }),
    ("findings as SARIF", "lint OLD --output sarif", 1, |n| {
        simple(&fields(n / 2, "{type: array}"))
    }),
    ("duplicate keys", LINT, 1, |n| {
        simple(&format!("{{{}}}", "type: string, ".repeat(n)))
    }),
    ("syntax errors", LINT, 1, |n| "---\na: b: c\n".repeat(n)),
    ("one long line", LINT, 0, |n| {
        simple("{type: string, pattern: '^[é ]+$'}") + &resource(&"é ".repeat(n * 40))
    }),
    ("diff, changed fields", DIFF, 1, |n| {
        [9, 5]
            .map(|most| {
                simple(&fields(
                    n / 10,
                    &format!("{{type: integer, maximum: {most}}}"),
                ))
            })
            .join("=\n")
    }),
    ("diff, renamed fields", DIFF, 1, |n| {
        let old = simple(&fields(n / 10, "{type: string}"));
        format!("{old}=\n{}", old.replace(",p", ",q"))
    }),
    ("diff, enum values", DIFF, 1, |n| {
        [n * 4, n * 2]
            .map(|count| simple(&enumeration(count)))
            .join("=\n")
    }),
    (
        "CRDs whose cost is explained",
        "lint OLD --explain-cost",
        0,
        |n| many(n / 10, &fields(5, RULED)),
    ),
    (
        "resource files for one file of CRDs",
        "lint FOLDER --crds OLD --output json",
        1,
        |n| {
            let resources = repeat(n / 10, "", |i| {
                resource("{p1: 10}").replace("kind: W", &format!("kind: W{i}"))
            });
            format!(
                "{}=\n{resources}",
                many(n / 10, &fields(20, "{type: integer, maximum: 9}"))
            )
        },
    ),
    (
        "diff, one file against many",
        "diff OLD FOLDER --output json",
        1,
        |n| {
            let spec = |most| {
                fields(20, "{type: string}").replace(
                    "{p1: {type: string}",
                    &format!("{{p1: {{type: integer, maximum: {most}}}"),
                )
            };
            [9, 5].map(|most| many(n / 10, &spec(most))).join("=\n")
        },
    ),
    ("resources before a broken CRD", LINT, 1, |n| {
        simple(&list("{type: object}"))
            + &resource("[{}, {}, {}, {}, {}, {}]").repeat(n * 2)
            + &many(1, "{type: array}")
                .replace("w1", "v")
                .replace("W1", "V")
    }),
    ("large CRDs in one stream", LINT, 0, |n| {
        many(n / 20, &fields(300, "{type: string}"))
    }),
    (
        "JSON Schema export",
        "export json-schema OLD --out OUT",
        0,
        |n| simple(&fields(n, "{type: string}")),
    ),
    (
        "TypeScript export",
        "export typescript OLD --out OUT",
        0,
        |n| {
            simple(&fields(
                n / 2,
                "{type: object, properties: {a: {type: string}}}",
            ))
        },
    ),
    (
        "findings and the rules in an ignore comment",
        LINT,
        1,
        |n| {
            simple(&list("{type: integer}"))
                + &resource(&format!("{} # crdvet: ignore{}", names(n), names(n)))
        },
    ),
    (
        "findings and ignores in crdvet.toml",
        "lint TREE --config TREE/crdvet.toml",
        0,
        |n| {
            let ignore = |i| {
                format!("[[ignore]]\npath='a.yaml'\npointer='/spec/versions/*/schema/**/p{i}'\n")
            };
            file("a.yaml", &simple(&fields(n / 8, "{type: array}")))
                + &file("crdvet.toml", &repeat(n / 8, "", ignore))
        },
    ),
    (
        "files and ignores for other files",
        "lint TREE --config TREE/crdvet.toml",
        0,
        |n| {
            repeat(n / 8, "", |i| {
                file(
                    &format!("{i}.yaml"),
                    &crd(&format!("w{i}"), &[version(1, "{type: object}")]),
                )
            }) + &file(
                "crdvet.toml",
                &repeat(n / 8, "", |i| {
                    format!("[[ignore]]\npath='other/{i}.yaml'\n")
                }),
            )
        },
    ),
    (
        "files full of findings",
        "lint TREE --output short",
        1,
        |n| {
            file("crd.yaml", &simple(&list("{type: integer}")))
                + &repeat(n / 1000, "", |i| {
                    file(&format!("{i}.yaml"), &resource(&names(50_000)))
                })
        },
    ),
    ("copies of a CRD beside resources", "lint TREE", 0, |n| {
        copies(n / 8, |i| format!("{i}/r.yaml"), &resource("1"))
    }),
    ("copies of a CRD far from resources", "lint TREE", 0, |n| {
        copies(n / 8, |i| format!("r/{i}.yaml"), &resource("1"))
    }),
    (
        "faulty files of one kustomization",
        "lint TREE --builtin",
        1,
        |n| {
            let entries = repeat(n / 8, ",", |i| format!("{i}.yaml"));
            file(
                "kustomization.yaml",
                &format!("resources: [{entries}]\nnamespace: a"),
            ) + &repeat(n / 8, "", |i| {
                file(&format!("{i}.yaml"), &config_map(i, "{a: 1}"))
            })
        },
    ),
    ("overlays of a faulty base", "lint TREE --builtin", 1, |n| {
        let overlay = |i| {
            file(
                &format!("{i}/kustomization.yaml"),
                "resources: [../base]\npatches: [{path: p.yaml}]",
            ) + &file(&format!("{i}/p.yaml"), &config_map(0, "{b: 1}"))
        };
        file("base/kustomization.yaml", "resources: [a.yaml]")
            + &file("base/a.yaml", &config_map(0, "{a: 1}"))
            + &repeat(n / 8, "", overlay)
    }),
    (
        "a set of objects",
        "lint OLD --builtin --output json",
        0,
        |n| repeat(n / 8, "", |i| operator(i, "operator")),
    ),
    (
        "a set whose names just miss",
        "lint OLD --builtin --output json",
        0,
        |n| repeat(n / 8, "", |i| operator(i, "opreator")),
    ),
    (
        "Go fields with a dead marker",
        "lint TREE --conventions --output json",
        0,
        |n| {
            let field = |i| {
                format!(
                    "// +kubebuilder:validation:maxLength=5\nP{i} string `json:\"p{i},omitempty\"`\n"
                )
            };
            go_module(
                &repeat(n / 4, "", field),
                "",
                &fields(n / 4, "{type: string}"),
            )
        },
    ),
    (
        "Go types of a stale CRD",
        "lint TREE --output json",
        0,
        |n| {
            let field = |i| format!("P{i} *T{i} `json:\"p{i},omitempty\"`\n");
            let ty = |i| format!("type T{i} struct {{\nA bool `json:\"a\"`\n}}\n");
            go_module(
                &repeat(n / 4, "", field),
                &repeat(n / 4, "", ty),
                &fields(n / 4, "{type: object}"),
            )
        },
    ),
    ("fixes in one line", "lint TREE --diff", 1, |n| {
        let numbers = repeat(n, ",", |i| i.to_string());
        file("crd.yaml", &simple(&list("{type: string}")))
            + &file("a.yaml", &resource(&format!("[{numbers}]")))
    }),
    ("doublings of a list in CEL", LINT, 1, |n| {
        let rule = format!(
            "[self]{}.size() > 0",
            ".map(x, x + x)".repeat((24 + n / 500).min(80))
        );
        simple(&format!(
            "{{type: array, maxItems: 2, items: {{type: integer}}, default: [1, 2], x-kubernetes-validations: [{{rule: '{rule}'}}]}}"
        ))
    }),
    ("diff, large failing examples", DIFF, 1, |n| {
        let spec = |most| {
            fields(n / 10, &format!("{{type: integer, maximum: {most}}}")).replace(
                "properties: {",
                "required: [s], properties: {s: {type: string, minLength: 1000000}, ",
            )
        };
        [9, 5].map(|most| simple(&spec(most))).join("=\n")
    }),
    ("diff, newly required fields", DIFF, 1, |n| {
        [n / 20, n / 10]
            .map(|count| requiring(count, n / 10))
            .join("=\n")
    }),
    ("diff, removed beside required fields", DIFF, 1, |n| {
        [n / 10, n / 20]
            .map(|count| requiring(n / 20, count))
            .join("=\n")
    }),
    ("diff, changed rules", DIFF, 1, |n| {
        let spec = |least| {
            let rules = repeat(n / 40, ",", |i| {
                format!("{{rule: '!has(self.p{i}) || self.p{i} > {least}'}}")
            });
            fields(n / 40, "{type: integer}").replacen(
                '{',
                &format!("{{x-kubernetes-validations: [{rules}], "),
                1,
            )
        };
        [0, 1].map(|least| simple(&spec(least))).join("=\n")
    }),
    ("test, cases in a suite", "test TREE --coverage", 0, |n| {
        file("crd.yaml", &simple(RULED)) + &file("suite.yaml", &suite(n / 4))
    }),
    ("test, suites beside copies of a CRD", "test TREE", 0, |n| {
        copies(n / 8, |i| format!("{i}/suite.yaml"), &suite(1))
    }),
    (
        "catalog, packages",
        "catalog validate TREE --output json",
        0,
        |n| {
            repeat(n / 10, "", |i| {
                file(&format!("p{i}/catalog.yaml"), &package(&format!("p{i}"), 3))
            })
        },
    ),
    (
        "catalog, bundles in a channel",
        "catalog validate TREE --output json",
        0,
        |n| file("catalog.yaml", &package("p", n / 4)),
    ),
    (
        "catalog, images in a template",
        "catalog validate TREE --output json",
        0,
        |n| {
            let entries = repeat(n / 4, "", |i| {
                format!("  - {{name: p.v1.0.{}, replaces: p.v1.0.{i}}}\n", i + 1)
            });
            let images = repeat(n / 4, "", |i| {
                format!("- {{schema: olm.bundle, image: 'example.com/p:{i}'}}\n")
            });
            let package = "- {schema: olm.package, name: p, defaultChannel: c}";
            let channel = "- schema: olm.channel\n  package: p\n  name: c\n  entries:";
            file(
                "basic.yaml",
                &format!(
                    "schema: olm.template.basic\nentries:\n{package}\n{channel}\n{entries}{images}"
                ),
            )
        },
    ),
    (
        "built-in objects",
        "lint OLD --builtin --output json",
        0,
        |n| repeat(n / 4, "", |i| pod(i, 2)),
    ),
    (
        "variables in a built-in object",
        "lint OLD --builtin --output json",
        0,
        |n| pod(1, n),
    ),
    (
        "updated resources",
        "lint NEW --old OLD --output json",
        0,
        |n| {
            let rule = "{type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}";
            let named = |spec, i| resource(spec).replace("name: a", &format!("name: a{i}"));
            ["1", "2"]
                .map(|spec| simple(rule) + &repeat(n / 4, "", |i| named(spec, i)))
                .join("=\n")
        },
    ),
    (
        "items in an updated list",
        "lint NEW --old OLD --output json",
        0,
        |n| {
            let item = "{type: object, required: [a], properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: self.a == oldSelf.a}]}";
            let keyed =
                "maxItems: 100000, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]";
            let items = |first| {
                resource(&format!(
                    "[{}]",
                    repeat(n, ",", |i| format!("{{a: {}}}", first + i))
                ))
            };
            [0, 1]
                .map(|first| {
                    simple(&format!("{{type: array, {keyed}, items: {item}}}")) + &items(first)
                })
                .join("=\n")
        },
    ),
    (
        "updated built-in objects",
        "lint NEW --old OLD --builtin --output json",
        1,
        |n| {
            [2, 3]
                .map(|variables| repeat(n / 8, "", |i| pod(i, variables)))
                .join("=\n")
        },
    ),
];
