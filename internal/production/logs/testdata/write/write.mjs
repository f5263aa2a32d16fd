// @ts-check
// Writes the messages that the AI SDK's useChat stores, with a scripted model.
//
//     npm install ai zod && node write.mjs >../ai-sdk-ui.json
import { convertToModelMessages, simulateReadableStream, stepCountIs, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

const usage = { inputTokens: { total: 9 }, outputTokens: { total: 9 } };

/** @type {(minutes: string | number, turn: number) => object[]} */
const call = (minutes, turn) => [
  { type: "tool-call", toolCallId: `call_number${turn}`, toolName: "book_court", input: JSON.stringify({ email: "ada.l@club.example", minutes }) },
  { type: "finish", finishReason: { unified: "tool-calls" }, usage },
];
const replies = [
  ...["half", 30].map(call),
  [
    { type: "text-start", id: "t" },
    { type: "text-delta", id: "t", delta: "Booked." },
    { type: "text-end", id: "t" },
    { type: "finish", finishReason: { unified: "stop" }, usage },
  ],
];

/** @type {import("ai").UIMessage[]} */
const originalMessages = [{ id: "u1", role: "user", parts: [{ type: "text", text: "Half an hour for ada.l@club.example" }] }];
const result = streamText({
  model: new MockLanguageModelV3({ doStream: async () => ({ stream: simulateReadableStream({ chunks: /** @type {any} */ (replies.shift()) }) }) }),
  messages: await convertToModelMessages(originalMessages),
  tools: { book_court: tool({ inputSchema: z.object({ email: z.string(), minutes: z.number().int() }), execute: async () => "booked" }) },
  stopWhen: stepCountIs(3),
});
await result
  .toUIMessageStream({ originalMessages, generateMessageId: () => "a1", onFinish: ({ messages }) => console.log(JSON.stringify(messages)) })
  .pipeTo(new WritableStream());
