// Uses the exports of ../crds, which `.ci/typescript` writes to ./crds. It is compiled, and then run.

import { KubernetesProvider } from "@cdktf/provider-kubernetes/lib/provider";
import { TerraformStack, Testing } from "cdktf";
import {
  KubernetesGadgetV1Manifest,
  type KubernetesGadgetV1ManifestConfig,
} from "./crds/tools.example.com/GadgetV1";
import { KubernetesGadgetV1alpha1Manifest } from "./crds/tools.example.com/GadgetV1alpha1";
import { KubernetesOldGadgetV1OldManifest } from "./crds/tools.example.com/OldGadgetV1Old";

type Spec = KubernetesGadgetV1ManifestConfig["manifest"]["spec"];

const least: Spec = { schedule: "@daily", mode: "fast" };
const most: Spec = {
  schedule: "*/5 * * * *",
  mode: 'say "hi"',
  class: "a",
  new: true,
  constructor: "b",
  toString: "c",
  "it's \"a\" key */": "d",
  "2fa": false,
  port: "http",
  serial: -1,
  owner: null,
  limits: { cpu: [0.5] },
  plugin: { name: "e", anything: [1] },
  template: { apiVersion: "v1", kind: "ConfigMap", data: {} },
};

export const refused: Spec[] = [
  // @ts-expect-error A field with a default is not optional.
  { schedule: "@daily" },
  // @ts-expect-error It is not in the enum.
  { ...least, mode: "slow" },
  // @ts-expect-error It is not in the schema.
  { ...least, shedule: "@daily" },
  // @ts-expect-error It is neither a number nor a string.
  { ...least, port: true },
  // @ts-expect-error It is not nullable.
  { ...least, class: null },
  // @ts-expect-error An inherited name keeps its type.
  { ...least, toString: 1 },
  // @ts-expect-error An embedded resource has a kind.
  { ...least, template: { apiVersion: "v1" } },
];

const metadata = { name: "a", namespace: "default" };
const stack = new TerraformStack(Testing.app(), "stack");
new KubernetesProvider(stack, "kubernetes");
new KubernetesGadgetV1Manifest(stack, "gadget", {
  computedFields: ["spec.port"],
  manifest: { apiVersion: undefined, metadata, spec: most },
});
new KubernetesGadgetV1alpha1Manifest(stack, "open", { manifest: { metadata, anything: 1 } });
new KubernetesOldGadgetV1OldManifest(stack, "old", {
  manifest: { metadata, spec: { size: true, options: { a: 1 }, sizes: [1] } },
});

export const resources: unknown = JSON.parse(Testing.synth(stack)).resource.kubernetes_manifest;
export const expected = {
  gadget: {
    computed_fields: ["spec.port"],
    manifest: { apiVersion: "tools.example.com/v1", kind: "Gadget", metadata, spec: most },
  },
  open: { manifest: { apiVersion: "tools.example.com/v1alpha1", kind: "Gadget", metadata, anything: 1 } },
  old: {
    manifest: {
      apiVersion: "tools.example.com/v1-old",
      kind: "old-gadget",
      metadata,
      spec: { size: true, options: { a: 1 }, sizes: [1] },
    },
  },
};
