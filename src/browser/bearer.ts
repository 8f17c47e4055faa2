/** The key or token in text that was copied from a header, such as "Authorization: Bearer KEY". */
export function bearerSecretOf(text: string): string | undefined {
  return /^\s*["']?(?:authorization["']?:\s*["']?)?(?:bearer\s+)+(\S+?)["']?\s*$/i.exec(text)?.[1];
}
