/** Text such as "TH", "10♥" or "ten of hearts"; or an object with a suit, and a rank or a value. */
export type Card =
  | string
  | { suit: string; rank: string | number }
  | { suit: string; value: string | number }
  | { Suit: string; Rank: string | number }
  | { Suit: string; Value: string | number };

/** A number from 0, or an id from `seats`. */
export type Seat = number | string;
export type BySeat<T> = readonly (T | null)[] | { readonly [seat: string]: T | null | undefined };
export type Level = "easy" | "medium" | "hard" | "expert";

export interface Turn {
  seat: Seat;
  /** A card, or "take". */
  move: Card;
}

export interface Position<C extends Card = Card> {
  /** Comes back in the reply. */
  id?: unknown;
  rules?: Preset | Rules;
  /** Your own ids for the seats, in order of play. */
  seats?: readonly Seat[];
  /** The seat to move. */
  seat: Seat;
  /** That seat's cards, as they are now. */
  hand: readonly C[];
  /** Every move from the opening lead. */
  history?: readonly Turn[];
  /** The cards that each seat holds now: null if hidden, 0 once it has got away. */
  counts?: BySeat<number>;
  /** The open trick, from its lead. */
  trick?: readonly Turn[];
  /** All the cards that have left the game. */
  discards?: readonly Card[];
  /** The cards that each seat picked up and still holds. */
  known?: BySeat<readonly Card[]>;
  /** The suits of which each seat holds no card, apart from those in `known`. */
  voids?: BySeat<readonly string[]>;
  /** The one card in hand was just drawn. */
  drawn?: boolean;
  /** This is the first trick. */
  opening?: boolean;
  /** The reply will be one of these. */
  legal?: readonly Card[];
  level?: Level;
  /** Makes the reply repeatable. */
  seed?: number;
}

/** A history, or a snapshot with `counts`. */
export type MoveRequest<C extends Card = Card> = Position<C> &
  ({ history: readonly Turn[] } | { counts: BySeat<number> });

export interface MoveReply<C extends Card = Card> {
  id?: unknown;
  /** Your own element of `hand`, or "take". */
  move: C | "take";
  /** The same move in standard text, such as "TH". */
  card: string;
  /** Every allowed move, best first. */
  candidates: { card: string; probability: number }[];
  /** The reward that the network expects, from -1 to 1. */
  value: number;
  warnings?: string[];
  error?: undefined;
}

export interface ErrorReply {
  id?: unknown;
  error: string;
  /** The part of the request to blame, such as "hand[1]". */
  field: string | null;
  move?: undefined;
}

/** The reply to one request. A request that cannot be answered gets an `ErrorReply`. */
export function choose<C extends Card>(request: MoveRequest<C>): MoveReply<C> | ErrorReply;
