import { commands, type ExtensionContext, languages, type TextDocument, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { startsLikePtxc } from "./detect";

const LANGUAGE = "ptxc";

let client: LanguageClient | undefined;

/** A document is claimed once, so that the user can still give it another language. */
const claimed = new WeakSet<TextDocument>();

async function startServer(): Promise<void> {
  const command = workspace.getConfiguration(LANGUAGE).get("path", "ptxc");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: LANGUAGE }));
  client = new LanguageClient(LANGUAGE, "ptxc", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    const message = `Cannot run "${command} lsp". Install ptxc, or set ptxc.path to its full path.`;
    if (await window.showErrorMessage(message, "Open Settings")) {
      await commands.executeCommand("workbench.action.openSettings", "ptxc.path");
    }
  }
}

async function restartServer(): Promise<void> {
  await deactivate();
  await startServer();
}

async function inspect(document: TextDocument): Promise<void> {
  if (document.languageId === LANGUAGE) {
    claimed.add(document);
    if (client === undefined) {
      await startServer();
    }
  } else if (document.fileName.endsWith(".ptx") && !claimed.has(document) && startsLikePtxc(document.getText())) {
    // This opens the document again, under its new language.
    await languages.setTextDocumentLanguage(document, LANGUAGE);
  }
}

export function activate(context: ExtensionContext): void {
  context.subscriptions.push(
    workspace.onDidOpenTextDocument(inspect),
    workspace.onDidSaveTextDocument(inspect),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("ptxc.path") && restartServer()),
    commands.registerCommand("ptxc.restart", restartServer),
  );
  workspace.textDocuments.forEach(inspect);
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) {
    await client.dispose();
  }
}
