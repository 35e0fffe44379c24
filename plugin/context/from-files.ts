import type { KubeObject } from "../../shared/kube/objects.ts";
import { POLICIES } from "../../shared/kube/resources.ts";
import { InputError } from "../errors.ts";
import type { Document } from "../input/document.ts";
import { readDocuments } from "../input/read.ts";
import type { Session } from "../session.ts";
import { didYouMean } from "../suggest.ts";
import type { Surroundings } from "./surroundings.ts";

type Located = Pick<Document, "object"> & Partial<Pick<Document, "locate">>;

function isPolicy({ apiVersion, kind }: KubeObject): boolean {
  return kind === POLICIES.kind && apiVersion.startsWith("kubectl-app.dev/");
}

async function addPolicies(documents: Located[], into: Surroundings): Promise<void> {
  if (documents.length === 0) return;
  const { parsePolicy } = await import("../../shared/policy/parse.ts");
  const lines: string[] = [];
  for (const { object, locate } of documents) {
    const { policy, problems = [] } = parsePolicy(object);
    if (policy) into.policies.set(policy.metadata.name, policy);
    for (const { path, message, known = [] } of problems) {
      const place = locate ? `${locate(path)}: ` : "";
      lines.push(`${place}${object.kind} ${object.metadata.name}: ${message}${didYouMean(String(path.at(-1)), known)}`);
    }
  }
  if (lines.length > 0) throw new InputError(lines.join("\n"));
}

export async function readPolicyFiles(files: string[], session: Session): Promise<Document[]> {
  return files.length > 0 ? readDocuments({ filename: files, recursive: false }, session) : [];
}

/** What `--policy` names stands in for the cluster, and the input goes over that, as it will when it is applied. */
export async function addFiles(
  policyFiles: Document[],
  input: readonly KubeObject[],
  namespace: string,
  into: Surroundings,
): Promise<void> {
  const used = policyFiles.filter(({ object }) => isPolicy(object) || into.add(object, namespace));
  const [first] = policyFiles;
  if (first && used.length === 0) {
    const { apiVersion, kind } = first.object;
    throw new InputError(
      `${first.locate()}: --policy takes ${POLICIES.apiVersion} ${POLICIES.kind}; this is ${apiVersion} ${kind}`,
    );
  }
  for (const object of input) into.add(object, namespace);
  await addPolicies(
    [...used, ...input.map((object) => ({ object }))].filter(({ object }) => isPolicy(object)),
    into,
  );
}
