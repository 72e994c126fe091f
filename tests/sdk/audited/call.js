// One call with the SDK's defaults.
import OpenAI from "openai";

await new OpenAI().responses.create({ model: "gpt-6-astra", input: "Hello" });
