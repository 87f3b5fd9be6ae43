#!/usr/bin/env node
// Starts the specorch program that npm has installed for this system.
"use strict";

const { spawn } = require("node:child_process");
const { signals } = require("node:os").constants;

/** @returns {string} */
function program() {
  const name = `specorch-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/specorch`);
  } catch {
    process.stderr.write(
      process.platform === "win32"
        ? "specorch needs Linux or macOS. On Windows, install it inside WSL 2.\n"
        : `The package ${name} is not installed. Install specorch again with its optional ` +
            "dependencies or, if there is no such package, use `cargo install spec-orchestrator`.\n",
    );
    process.exit(4);
  }
}

const path = program();
const args = process.argv.slice(2);
// From Node 22.15 on, the program takes this process's place.
process.execve?.(path, [path, ...args], process.env);

const child = spawn(path, args, { stdio: "inherit" });
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));
// Ctrl-C reaches the program by itself, and a second signal would cut its shutdown short.
process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
child.on("error", (error) => {
  process.stderr.write(`specorch cannot start: ${error.message}\n`);
  process.exit(4);
});
child.on("exit", (code, signal) => process.exit(signal ? 128 + signals[signal] : code));
