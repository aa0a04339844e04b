// The same agent on OpenAI's client for Node.
import { randomUUID } from "node:crypto";
import OpenAI from "openai";

const id = `T-${randomUUID().slice(0, 8)}`;
const taken = [];
const tools = {
  open_ticket: () => `Opened ticket ${id} at ${new Date().toISOString()}.`,
  take: ({ ticket, parcel }) => (ticket === id && taken.push(parcel) ? `You took ${parcel}.` : "No."),
};
const messages = [{ role: "user", content: `It is ${new Date().toISOString()}. Fetch parcel C14.` }];
while (messages.at(-1).role !== "assistant") {
  const message = await new OpenAI().chat.completions.stream({ model: "m", messages }).finalMessage();
  messages.push(message);
  for (const call of message.tool_calls ?? []) {
    const content = tools[call.function.name](JSON.parse(call.function.arguments));
    messages.push({ role: "tool", tool_call_id: call.id, content });
  }
}
process.exit(taken.join() === "C14" ? 0 : 1);
