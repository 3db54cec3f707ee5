//! HorizontalPodAutoscaler, as in `pkg/apis/autoscaling/validation`.

use super::field::Field;
use super::formats::{LABEL, SEGMENT};
use super::pod::resources::RESOURCE;

/// In `autoscaling/v1`, this annotation holds the metrics that have no field there.
const METRICS_ANNOTATION: &str = "autoscaling.alpha.kubernetes.io/metrics";
const METRIC_SOURCES: &[(&str, &str)] = &[
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub fn autoscaler(root: Field<'_>) {
    let spec = root.get("spec");
    replicas(root);
    scale_target(spec.get("scaleTargetRef"));
    spec.get("targetCPUUtilizationPercentage").at_least(1);
    for entry in spec.items_of("metrics") {
        metric(entry);
    }
    for direction in spec.get("behavior").set_fields(&["scaleUp", "scaleDown"]) {
        scaling_rules(direction);
    }
}

fn replicas(root: Field<'_>) {
    let spec = root.get("spec");
    let least = spec.get("minReplicas");
    let most = spec.get("maxReplicas").required().at_least(1);
    // The gate `HPAScaleToZero` is on since 1.37.
    if spec.target_is_at_least(37) {
        least.at_least(0);
    } else if least.int() == Some(0) {
        least.reject(
            "is 0, which needs the feature gate `HPAScaleToZero` before Kubernetes 1.37",
            "make it 1 or more, or ignore this finding if your cluster has that gate on",
        );
    } else {
        least.at_least(1);
    }
    if let (Some(least_count), Some(most_count)) = (least.int(), most.int())
        && most_count < least_count
    {
        most.reject_given(
            &[least],
            format!("is {most_count}, below `minReplicas`"),
            format!("make it {least_count} or more"),
        );
    }

    let measures_without_pods = root
        .at(&["metadata", "annotations", METRICS_ANNOTATION])
        .is_set()
        || spec
            .items_of("metrics")
            .any(|metric| matches!(metric.node.text_of("type"), "Object" | "External"));
    if least.int() == Some(0) && !measures_without_pods {
        least.reject(
            "is 0, but no metric could be measured without pods",
            "make it 1, or add a metric of type `Object` or `External`",
        );
    }
}

fn scale_target(target: Field<'_>) {
    object_reference(target);
    // Of the core kinds, only a ReplicationController can be scaled.
    let kind = target.get("kind");
    if !target.target_is_at_least(34) || kind.text() == "ReplicationController" {
        return;
    }
    let api_version = target.get("apiVersion");
    let has_group = api_version
        .text()
        .split_once('/')
        .is_some_and(|(group, _)| !group.is_empty());
    if api_version.is_zero() {
        api_version.report_missing(&[kind], "", "a value such as `apps/v1`");
    } else if !has_group {
        api_version.reject_given(
            &[kind],
            format!("is {}, which has no API group", api_version.shown()),
            "write it like `apps/v1`",
        );
    }
}

fn object_reference(reference: Field<'_>) {
    reference.get("kind").required().has_format(SEGMENT);
    reference.get("name").required().has_format(SEGMENT);
    let api_version = reference.get("apiVersion");
    if reference.target_is_at_least(34) && api_version.text().matches('/').count() > 1 {
        api_version.reject(
            format!("is {}, which has more than one `/`", api_version.shown()),
            "write it like `apps/v1`",
        );
    }
}

fn metric(metric: Field<'_>) {
    let Some((kind, source)) = metric.get("type").selects_member(metric, METRIC_SOURCES) else {
        return;
    };
    let target = source.get("target");
    target
        .get("type")
        .required_one_of(&["Utilization", "AverageValue", "Value"]);
    target.get("averageUtilization").at_least(1);
    for amount in target.set_fields(&["value", "averageValue"]) {
        amount.positive_amount();
    }
    if matches!(kind, "pods" | "object" | "external") {
        source
            .at(&["metric", "name"])
            .required()
            .has_format(SEGMENT);
    }

    match kind {
        "resource" => {
            source.requires(&["name"]);
            target.exactly_one_of(&["averageUtilization", "averageValue"]);
        }
        "containerResource" => {
            source.get("name").required().has_format(RESOURCE);
            source.get("container").required().has_format(LABEL);
            target.exactly_one_of(&["averageUtilization", "averageValue"]);
        }
        "pods" => {
            target.exactly_one_of(&["averageValue"]);
        }
        "object" => {
            object_reference(source.get("describedObject"));
            // Unlike the other sources, this one may have both.
            if !target.get("averageValue").is_set() {
                target.exactly_one_of(&["value", "averageValue"]);
            }
        }
        _ => {
            target.exactly_one_of(&["value", "averageValue"]);
        }
    }
}

fn scaling_rules(rules: Field<'_>) {
    rules.get("stabilizationWindowSeconds").within(0..=3600);
    rules
        .get("selectPolicy")
        .one_of(&["Max", "Min", "Disabled"]);
    rules.get("tolerance").not_negative_amount();
    // Absent policies get a default, and an empty list does not.
    let Some(policies) = rules.find("policies") else {
        return;
    };
    for policy in policies.required().items() {
        policy.get("type").required_one_of(&["Pods", "Percent"]);
        policy.get("value").required().at_least(1);
        policy.get("periodSeconds").required().within(1..=1800);
    }
}
