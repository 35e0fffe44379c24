export function setup(): void {
  if (!process.env.TEST_PODS_RUN) throw new Error("this tier needs pods that run: use `npm run test:node`");
}
