/** Environments from conda-forge, and from no other channel. */
import { providePart } from "./cache.js";
import { findProgram, runProgram } from "./programs.js";

export const installConda = "Install micromamba (https://mamba.readthedocs.io) and put it on PATH.";

export const findConda = () => findProgram("micromamba", "mamba", "conda");

/**
 * @param {string} title
 * @param {string} folder
 * @param {string} spec the package, in conda's notation
 */
export function provideEnvironment(title, folder, spec) {
  return providePart(`${title} from conda-forge`, folder, () => {
    const conda = findConda();
    if (!conda) throw new Error(`there is no micromamba, mamba or conda. ${installConda}`);
    const channel = ["--override-channels", "--channel", "conda-forge"];
    return runProgram(conda, ["create", "--yes", "--quiet", "--prefix", folder, ...channel, spec]);
  });
}
