import { afterAll } from "vitest";
import { cleanUp } from "../clean-up.ts";

afterAll(cleanUp);
