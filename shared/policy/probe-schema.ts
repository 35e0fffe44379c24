import * as z from "zod";
import { checked, exactlyOne } from "./fields.ts";

export const portNumber = z.int().min(1).max(65535);

export const portName = z
  .string()
  .max(15)
  .regex(/^([0-9]+-)*[0-9]*[a-z][a-z0-9]*(-[a-z0-9]+)*$/, "use lower-case letters, digits and single dashes");

const port = z.union([portNumber, portName]).describe("A port's number or name.");

const exec = z
  .strictObject({ command: z.array(z.string()).min(1).describe("The program and its arguments.") })
  .optional()
  .describe("Runs a command in the container.");

const httpGet = z
  .strictObject({
    port,
    path: z.string().optional().describe("The request's path."),
    scheme: z.enum(["HTTP", "HTTPS"]).optional().describe("HTTP by default."),
    httpHeaders: z
      .array(
        z.strictObject({
          name: z
            .string()
            .regex(/^[-A-Za-z0-9]+$/)
            .describe("The header's name."),
          value: z.string().describe("Its value."),
        }),
      )
      .optional()
      .describe("The request's headers."),
  })
  .optional()
  .describe("Sends a request to the pod.");

const count = z
  .int()
  .min(0)
  .max(2 ** 31 - 1)
  .optional();

export const probe = checked(
  z.strictObject({
    exec,
    httpGet,
    tcpSocket: z.strictObject({ port }).optional().describe("Connects to the pod."),
    grpc: z
      .strictObject({
        port: portNumber.describe("A port's number."),
        service: z.string().optional().describe("The service to ask about."),
      })
      .optional()
      .describe("Calls the gRPC health service."),
    initialDelaySeconds: count.describe("The wait before the first try."),
    periodSeconds: count.describe("The time between tries."),
    timeoutSeconds: count.describe("The time that a try may take."),
    successThreshold: z.literal(1).optional().describe("One success is always enough."),
    failureThreshold: count.describe("The failures in a row that count as failed."),
  }),
  exactlyOne("exec", "httpGet", "tcpSocket", "grpc"),
);

export const hook = checked(z.strictObject({ exec, httpGet }), exactlyOne("exec", "httpGet"));
