//! Builds the text of CRDs, resources and other inputs of a given size.

pub const RULED: &str = "{type: integer, x-kubernetes-validations: [{rule: self > 0}]}";

pub fn repeat(count: usize, between: &str, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(between)
}

pub fn names(count: usize) -> String {
    format!("[{}]", repeat(count, ",", |i| format!("v{i}")))
}

pub fn enumeration(count: usize) -> String {
    format!("{{type: string, enum: {}}}", names(count))
}

pub fn list(items: &str) -> String {
    format!("{{type: array, items: {items}}}")
}

pub fn fields(count: usize, schema: &str) -> String {
    format!(
        "{{type: object, properties: {{{}}}}}",
        repeat(count, ",", |i| format!("p{i}: {schema}"))
    )
}

pub fn version(number: usize, spec: &str) -> String {
    format!(
        "  - {{name: v{number}, served: true, storage: {}, \
         schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {spec}}}}}}}}}\n",
        number == 1
    )
}

pub fn crd(name: &str, versions: &[String]) -> String {
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: {{name: {name}s.example.com}}\nspec:\n  group: example.com\n  scope: Namespaced\n  \
         names: {{plural: {name}s, kind: {}}}\n  versions:\n{}",
        name.to_uppercase(),
        versions.concat()
    )
}

/// A CRD with one version, given the schema of its `spec`.
pub fn simple(spec: &str) -> String {
    crd("w", &[version(1, spec)])
}

/// So many CRDs, each with this schema of `spec`.
pub fn many(count: usize, spec: &str) -> String {
    repeat(count, "", |i| crd(&format!("w{i}"), &[version(1, spec)]))
}

pub fn resource(spec: &str) -> String {
    format!("---\napiVersion: example.com/v1\nkind: W\nmetadata: {{name: a}}\nspec: {spec}\n")
}

pub fn config_map(number: usize, data: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: c{number}}}, data: {data}}}\n")
}

pub fn file(path: &str, text: &str) -> String {
    format!("\0{path}\n{text}")
}

/// A module whose kind has these Go fields in its `spec`, and its generated CRD.
pub fn go_module(go_fields: &str, go_types: &str, spec: &str) -> String {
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
pub fn copies(count: usize, path: fn(usize) -> String, text: &str) -> String {
    let crd = simple(RULED);
    repeat(count, "", |i| {
        file(&format!("{i}/crd.yaml"), &crd) + &file(&path(i), text)
    })
}

pub fn requiring(required: usize, all: usize) -> String {
    let start = format!(
        "{{required: [{}], ",
        repeat(required, ",", |i| format!("p{i}"))
    );
    simple(&fields(all, "{type: string}").replacen('{', &start, 1))
}

/// For a `spec` that is `RULED`.
pub fn suite(cases: usize) -> String {
    let case = |i| {
        format!("  - {{name: case {i}, initial: {{spec: -{i}}}, expectedError: failed rule}}\n")
    };
    format!(
        "crdName: ws.example.com\ntests:\n  onCreate:\n{}",
        repeat(cases, "", case)
    )
}

/// Each bundle replaces the one before it, and skips all that are older.
pub fn package(name: &str, bundles: usize) -> String {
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

pub fn pod(number: usize, variables: usize) -> String {
    let env = repeat(variables, ",", |i| format!("{{name: V{i}, value: a}}"));
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: p{number}}}\n\
         spec: {{containers: [{{name: a, image: a, env: [{env}]}}]}}\n"
    )
}

/// Eight objects that refer to each other, in one namespace with all others. Each reference has
/// `referred_as` where the names have `operator`.
pub fn operator(number: usize, referred_as: &str) -> String {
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
