//! Runs crdvet on generated inputs of two sizes, and prints what ten times the input costs. See
//! docs/limits.md.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing
)]

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod measure;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

const MAX_RATIO: f64 = 12.0;

#[derive(Parser)]
struct Arguments {
    /// Only the shapes whose name holds this
    #[arg(default_value = "")]
    filter: String,
    /// The crdvet to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_crdvet"))]
    binary: PathBuf,
    /// The size of the smaller inputs
    #[arg(long, default_value_t = 2000)]
    size: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// A name, the command, its exit status, and the input of a given size. `OLD` and `NEW` are files,
/// with a line of `=` between them in the input. `FOLDER` has a file for each document of `NEW`.
/// `TREE` is a folder of what `file` gives.
type Shape = (&'static str, &'static str, i32, fn(usize) -> String);

const LINT: &str = "lint OLD --output json";
const DIFF: &str = "diff OLD NEW --output json";

const SHAPES: &[Shape] = &[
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

const RULED: &str = "{type: integer, x-kubernetes-validations: [{rule: self > 0}]}";

fn repeat(count: usize, between: &str, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(between)
}

fn names(count: usize) -> String {
    format!("[{}]", repeat(count, ",", |i| format!("v{i}")))
}

fn enumeration(count: usize) -> String {
    format!("{{type: string, enum: {}}}", names(count))
}

fn list(items: &str) -> String {
    format!("{{type: array, items: {items}}}")
}

fn fields(count: usize, schema: &str) -> String {
    format!(
        "{{type: object, properties: {{{}}}}}",
        repeat(count, ",", |i| format!("p{i}: {schema}"))
    )
}

fn version(number: usize, spec: &str) -> String {
    format!(
        "  - {{name: v{number}, served: true, storage: {}, \
         schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {spec}}}}}}}}}\n",
        number == 1
    )
}

fn crd(name: &str, versions: &[String]) -> String {
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: {{name: {name}s.example.com}}\nspec:\n  group: example.com\n  scope: Namespaced\n  \
         names: {{plural: {name}s, kind: {}}}\n  versions:\n{}",
        name.to_uppercase(),
        versions.concat()
    )
}

/// A CRD with one version, given the schema of its `spec`.
fn simple(spec: &str) -> String {
    crd("w", &[version(1, spec)])
}

/// So many CRDs, each with this schema of `spec`.
fn many(count: usize, spec: &str) -> String {
    repeat(count, "", |i| crd(&format!("w{i}"), &[version(1, spec)]))
}

fn resource(spec: &str) -> String {
    format!("---\napiVersion: example.com/v1\nkind: W\nmetadata: {{name: a}}\nspec: {spec}\n")
}

fn config_map(number: usize, data: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c{number}}}, data: {data}}}\n")
}

fn file(path: &str, text: &str) -> String {
    format!("\0{path}\n{text}")
}

/// A module whose kind has these Go fields in its `spec`, and its generated CRD.
fn go_module(go_fields: &str, go_types: &str, spec: &str) -> String {
    let generated = "metadata: {annotations: {controller-gen.kubebuilder.io/version: v0.21.0}, ";
    let go = format!(
        "// +groupName=example.com\npackage v1\ntype W struct {{\nSpec *Spec `json:\"spec,omitempty\"`\n}}\n\
         type Spec struct {{\n{go_fields}}}\n{go_types}"
    );
    file("go.mod", "module example.com/m")
        + &file("api/types.go", &go)
        + &file(
            "crd.yaml",
            &simple(spec).replacen("metadata: {", generated, 1),
        )
}

/// So many folders with a copy of one CRD, and as many files with this text.
fn copies(count: usize, path: fn(usize) -> String, text: &str) -> String {
    let crd = simple(RULED);
    repeat(count, "", |i| {
        file(&format!("{i}/crd.yaml"), &crd) + &file(&path(i), text)
    })
}

fn requiring(required: usize, all: usize) -> String {
    let start = format!(
        "{{required: [{}], ",
        repeat(required, ",", |i| format!("p{i}"))
    );
    simple(&fields(all, "{type: string}").replacen('{', &start, 1))
}

/// For a `spec` that is `RULED`.
fn suite(cases: usize) -> String {
    let case = |i| {
        format!("  - {{name: case {i}, initial: {{spec: -{i}}}, expectedError: failed rule}}\n")
    };
    format!(
        "crdName: ws.example.com\ntests:\n  onCreate:\n{}",
        repeat(cases, "", case)
    )
}

/// Each bundle replaces the one before it, and skips all that are older.
fn package(name: &str, bundles: usize) -> String {
    let entry = |i| {
        let edges = format!(", replaces: {name}.v1.{}.0, skipRange: '<1.{i}.0'", i - 1);
        format!(
            "- {{name: {name}.v1.{i}.0{}}}\n",
            if i > 1 { &edges } else { "" }
        )
    };
    let bundle = |i| {
        format!(
            "---\nschema: olm.bundle\npackage: {name}\nname: {name}.v1.{i}.0\nimage: example.com/{name}:v{i}\n\
             properties: [{{type: olm.package, value: {{packageName: {name}, version: 1.{i}.0}}}}]\n"
        )
    };
    format!(
        "schema: olm.package\nname: {name}\ndefaultChannel: stable\n---\n\
         schema: olm.channel\npackage: {name}\nname: stable\nentries:\n{}{}",
        repeat(bundles, "", entry),
        repeat(bundles, "", bundle)
    )
}

fn pod(number: usize, variables: usize) -> String {
    let env = repeat(variables, ",", |i| format!("{{name: V{i}, value: a}}"));
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: p{number}}}\n\
         spec: {{containers: [{{name: a, image: a, env: [{env}]}}]}}\n"
    )
}

/// Eight objects that refer to each other, in one namespace with all others. Each reference has
/// `referred_as` where the names have `operator`.
fn operator(number: usize, referred_as: &str) -> String {
    let name = format!("app{number}-operator");
    let reference = format!("app{number}-{referred_as}");
    let rbac = "rbac.authorization.k8s.io";
    let object = |api_version: &str, kind: &str, rest: String| {
        format!(
            "---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}, namespace: shop}}\n{rest}\n"
        )
    };
    let pod = format!(
        "{{serviceAccountName: {name}, containers: [{{name: a, image: a, args: [--leader-elect], \
         ports: [{{name: webhook, containerPort: 9443}}], \
         env: [{{name: A, valueFrom: {{configMapKeyRef: {{name: {name}, key: {referred_as}}}}}}}]}}]}}"
    );
    [
        object("v1", "ServiceAccount", String::new()),
        object("v1", "ConfigMap", "data: {operator: a}".to_owned()),
        object(&format!("{rbac}/v1"), "Role", "rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: ['*']}]".to_owned()),
        object(&format!("{rbac}/v1"), "RoleBinding", format!("roleRef: {{apiGroup: {rbac}, kind: Role, name: {reference}}}\nsubjects: [{{kind: ServiceAccount, name: {name}}}]")),
        object("apps/v1", "Deployment", format!("spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}, tier: operator}}}}, spec: {pod}}}}}")),
        object("v1", "Service", format!("spec: {{selector: {{app: {reference}, tier: operator}}, ports: [{{port: 443, targetPort: webhook}}]}}")),
        object("autoscaling/v2", "HorizontalPodAutoscaler", format!("spec: {{maxReplicas: 2, scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: {reference}}}}}")),
        object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            format!("webhooks: [{{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {{service: {{name: {reference}, namespace: shop}}}}}}]"),
        ),
    ]
    .concat()
}

/// The CPU time of the children that have ended, in ms. Unlike a clock, it does not count other
/// programs.
fn children_time() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").expect("this benchmark needs Linux");
    let ticks = stat
        .rsplit_once(')')
        .unwrap()
        .1
        .split_whitespace()
        .skip(13)
        .take(2);
    ticks
        .map(|ticks| ticks.parse::<f64>().unwrap() * 10.0)
        .sum()
}

/// Mean CPU time in ms, and peak memory in MB.
fn cost(binary: &str, &(name, command, status, input): &Shape, size: usize) -> [f64; 2] {
    /// The kernel counts in steps of 10 ms.
    const LEAST_TOTAL_MS: f64 = 300.0;
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    for (text, name) in input(size).split("=\n").zip(["OLD", "NEW"]) {
        fs::write(path(name), text).unwrap();
        for (below, text) in text
            .split('\0')
            .skip(1)
            .filter_map(|file| file.split_once('\n'))
        {
            let target = PathBuf::from(path("TREE")).join(below);
            fs::create_dir_all(target.parent().unwrap())
                .and_then(|()| fs::write(&target, text))
                .unwrap();
        }
        if name == "NEW" && command.contains("FOLDER") {
            fs::create_dir(path("FOLDER")).unwrap();
            for (number, document) in text.split("---\n").enumerate() {
                fs::write(path(&format!("FOLDER/{number}.yaml")), document).unwrap();
            }
        }
    }
    let is_path =
        |word: &str| matches!(word, "OLD" | "NEW" | "FOLDER" | "OUT") || word.starts_with("TREE");
    let words = Vec::from_iter(command.split(' ').map(|word| {
        if is_path(word) {
            path(word)
        } else {
            word.into()
        }
    }));
    let start = children_time();
    let mut runs = 0.0;
    let mut peak = 0;
    while children_time() - start < LEAST_TOTAL_MS {
        let (ended, kilobytes) =
            measure::peak_memory(binary, &Vec::from_iter(words.iter().map(String::as_str)));
        assert_eq!(ended.code(), Some(status), "{name}");
        runs += 1.0;
        peak = peak.max(kilobytes.unwrap_or(0));
    }
    [(children_time() - start) / runs, peak as f64 * 1024.0 / 1e6]
}

fn main() -> ExitCode {
    let Arguments {
        filter,
        binary,
        size,
        ..
    } = Arguments::parse();
    println!(
        "| Ten times the | CPU time, ms | Ratio | Memory, MB | Ratio |\n| --- | --- | --- | --- | --- |"
    );
    let mut worst = 0.0_f64;
    for shape in SHAPES.iter().filter(|shape| shape.0.contains(&filter)) {
        let [small, large] =
            [size, size * 10].map(|size| cost(binary.to_str().unwrap(), shape, size));
        let columns = [0, 1].map(|at| {
            worst = worst.max(large[at] / small[at]);
            format!(
                "{:.0} → {:.0} | {:.1}",
                small[at],
                large[at],
                large[at] / small[at]
            )
        });
        println!("| {} | {} |", shape.0, columns.join(" | "));
    }
    println!("\nThe highest ratio is {worst:.1}, and the most allowed is {MAX_RATIO}.");
    if worst <= MAX_RATIO {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
