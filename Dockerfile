# The webhook as an image of its own, for `kubectl app webhook install --image`.
ARG NODE_IMAGE=docker.io/library/node:24-alpine

FROM ${NODE_IMAGE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

FROM ${NODE_IMAGE}
COPY --from=build /src/dist/kubectl-app-webhook.js /app/webhook.mjs
COPY --from=build /src/dist/THIRD-PARTY-NOTICES.txt /app/
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["node", "/app/webhook.mjs"]
