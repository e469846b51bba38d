/** Reference data that cannot ship with the project, found through SUNTO_TEST_DATA. */
import { join } from "node:path";

const folder = process.env.SUNTO_TEST_DATA;

export const needsData = { skip: folder ? false : "SUNTO_TEST_DATA does not name the reference data" };

export const dataFile = (name) => join(folder ?? "", name);
