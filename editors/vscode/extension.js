// Starts `seamcheck server` for each folder of the workspace. All else is the server's work.
const { commands, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

// By name and not by language, since other extensions give dbt's and Looker's files languages of their own.
const EXTENSIONS = "sql,ddl,pgsql,psql,py,yml,yaml,json,toml,xml,ts,tsx,mts,cts,js,jsx,mjs,cjs,go,java,lkml,prisma";

let clients = [];

function stop() {
  return Promise.allSettled(clients.splice(0).map((client) => client.stop()));
}

async function start() {
  await stop();
  clients = (workspace.workspaceFolders ?? []).map((folder) => {
    const command = workspace.getConfiguration("seamcheck", folder).get("path");
    const pattern = { baseUri: folder.uri.toString(), pattern: `**/*.{${EXTENSIONS}}` };
    const options = { workspaceFolder: folder, documentSelector: [{ scheme: "file", pattern }] };
    return new LanguageClient("seamcheck", { command, args: ["server"] }, options);
  });
  // A client that cannot start says so itself.
  await Promise.allSettled(clients.map((client) => client.start()));
}

exports.activate = (context) => {
  context.subscriptions.push(
    commands.registerCommand("seamcheck.restart", start),
    workspace.onDidChangeWorkspaceFolders(start),
    workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("seamcheck") && start()),
  );
  return start();
};

exports.deactivate = stop;
