export function setup(): void {
  if (!process.env.TEST_PODS_RUN) throw new Error("the node tier needs its cluster: run `npm run test:node`");
}
