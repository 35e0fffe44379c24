import { InputError } from "../app/errors.ts";
import { exposed } from "../workload/exposure.ts";
import { complaintsOf } from "../workload/issues.ts";
import { exposure } from "../workload/schema/network.ts";
import { defineCommand } from "./cli/command.ts";
import { ROLLOUT_FLAGS } from "./cli/flags.ts";
import { editAndReport } from "./release.ts";

export const command = defineCommand({
  usage: "NAME[/SERVICE]",
  summary: "Route a host name to one of an app's Services, as a revision",
  examples: [
    ["Through the default Ingress class", "kubectl app expose shop --host shop.example.com"],
    ["One Service, with TLS", "kubectl app expose shop/api --host api.example.com --tls-secret wildcard"],
    ["Through a Gateway", "kubectl app expose shop --host shop.example.com --gateway edge/public"],
  ],
  flags: {
    host: { type: "list", required: true, describe: "A host name; all else stays as the Service's route has it" },
    path: { type: "list", describe: "A path prefix, in place of /" },
    port: { type: "string", describe: "The Service's port, by name or number, in place of the first" },
    class: { type: "string", describe: "The Ingress class, in place of the cluster's default" },
    tls: { type: "boolean", describe: "Serve HTTPS with the certificate in the Secret SERVICE-tls" },
    tlsSecret: { type: "string", describe: "Serve HTTPS with the certificate in this Secret" },
    gateway: { type: "string", describe: "[NAMESPACE/]NAME[:LISTENER]: make an HTTPRoute for this Gateway" },
    ...ROLLOUT_FLAGS,
  },
  completes: "app",
  async run(args, session) {
    const { host, port, gateway } = args;
    const path = args.path.length > 0 ? args.path : undefined;
    const tls = args.tlsSecret ?? (args.tls || undefined);
    if (gateway && (tls || args.class))
      throw new InputError("--tls and --class are for an Ingress; a Gateway has its own");
    const route = { host, path, port, class: args.class, tls, gateway };
    const { data, error } = exposure.safeParse(route, { reportInput: true });
    if (!data) {
      const complaints = error.issues.flatMap((issue) => complaintsOf(issue));
      const lines = complaints.map(({ path: [field], text }) => `--${field === "tls" ? "tls-secret" : field} ${text}`);
      throw new InputError(lines.join("\n"));
    }
    return editAndReport(args, session, (app, service) => {
      const objects = exposed(app, service, data);
      const sets = objects.filter((one) => !app.objects.includes(one)).map((object) => ({ object, path: ["spec"] }));
      return { description: `expose ${service ?? app.name} at ${host.join(", ")}`, objects, sets };
    });
  },
});
