import { hash } from "node:crypto";
import { type ExecutionArgs, execute, locatedError } from "graphql";
import { makeServer, type Server, type SubscribePayload } from "graphql-ws";
import type { Logger } from "pino";
import { ServiceError } from "../errors.js";
import { admit } from "../graphql/admission.js";
import type { Context, Services } from "../graphql/context.js";
import { formatError } from "../graphql/format-error.js";
import { schema } from "../graphql/schema.js";
import { subscribeShared } from "../graphql/shared-subscription.js";
import type { SocketMessage, SocketSession } from "./socket-session.js";

interface SocketContext extends Context {
  session: SocketSession;
  message: SocketMessage;
  id: string;
  payload: SubscribePayload;
}

/** graphql-ws, with the admission, roles and error masking that HTTP has. Apollo's do not apply. */
export function createSocketProtocol(
  services: Services,
  log: Logger,
  executing: Set<unknown>,
): Server<SocketSession> {
  return makeServer<Record<string, unknown>, SocketSession>({
    async onConnect({ extra: session, connectionParams }) {
      try {
        await session.authenticate(connectionParams);
        return true;
      } catch (error) {
        if (!(error instanceof ServiceError)) throw error;
        session.refuse(error);
        return false;
      }
    },

    // Parsing here keeps a bad document from closing the whole socket.
    async onSubscribe({ extra: session }, id, payload) {
      const message = session.current;
      try {
        await session.startOperation(message);
        const admission = admit(payload);
        if ("errors" in admission) return admission.errors;
        const { operationName, variables: variableValues } = payload;
        const { caller } = session;
        const contextValue: SocketContext = {
          services,
          caller,
          requestBytes: message.bytes,
          session,
          message,
          id,
          payload,
        };
        return {
          schema,
          document: admission.document,
          operationName,
          variableValues,
          contextValue,
        };
      } catch (error) {
        return [locatedError(error, undefined)];
      }
    },

    async execute(args) {
      const result = execute(args);
      executing.add(result);
      try {
        return await result;
      } finally {
        executing.delete(result);
      }
    },

    async subscribe(args: ExecutionArgs) {
      const { session, message, id, payload } = args.contextValue as SocketContext;
      const { query, operationName, variables } = payload;
      const operationKey = hash(
        "sha256",
        JSON.stringify([query, operationName, variables]),
        "base64",
      );
      const opening = `{"id":${JSON.stringify(id)},"type":"next","payload":`;
      const stream = await subscribeShared({
        args,
        operationKey,
        formatError: (error) => formatError(error, log),
        send: (result) => session.writer.send(`${opening}${result}}`),
      });
      session.holdStream(message, stream);
      return stream;
    },

    onNext: (_context, _id, _payload, _args, result) =>
      result.errors && { ...result, errors: result.errors.map((error) => formatError(error, log)) },

    onError: (_context, _id, _payload, errors) => errors.map((error) => formatError(error, log)),
  });
}
