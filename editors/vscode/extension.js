// Starts `hilbert lsp`, and starts it afresh when the setting that names it changes.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start() {
  const [command, ...args] = vscode.workspace.getConfiguration("hilbert").get("serverCommand");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "hilbert" }));
  client = new LanguageClient("hilbert", "Hilbert", { command, args }, { documentSelector });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `Could not start ${command}. Install Hilbert with its lsp extra, or set hilbert.serverCommand.`,
    );
  }
}

exports.deactivate = async () => {
  if (client?.isRunning()) await client.stop();
};

exports.activate = (context) => {
  const restart = async (change) => {
    if (change.affectsConfiguration("hilbert.serverCommand")) {
      await exports.deactivate();
      await start();
    }
  };
  context.subscriptions.push(vscode.workspace.onDidChangeConfiguration(restart));
  return start();
};
