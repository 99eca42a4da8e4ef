"""The part of a game that is not public: the deal, the hands and the draws."""

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import (
    ACE_OF_SPADES,
    DECK,
    TAKE,
    add,
    add_pile,
    below,
    clear,
    count,
    pick,
    remove,
)
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.public import advance, deck, draw, legal_moves, next_seat
from bhabhi_env._kernels.state import (
    HABITS,
    HIDDEN,
    MUST_DRAW,
    NO_DRAW,
    NOBODY,
    SEATS,
    Record,
)

AT_RANDOM = -1  # in place of a drawn card


@kernel
def deal(game: Record) -> None:
    """Deal a new game under the rules that `game` holds."""
    rules = game.public.rules
    room = game.public.counts  # cards that each seat is still to get
    dealt, total = deck(rules), 4 * rules.ranks * rules.decks
    share, spare = total // rules.players, total % rules.players
    holder = below(game.rng, rules.players) if rules.ace_holder else NOBODY
    for seat in range(rules.players):
        clear(game.hands[seat])
        room[seat] = share + (spare * (seat == holder) if rules.ace_holder else seat < spare)
    if rules.ace_holder:
        add(game.hands[holder], 1 << ACE_OF_SPADES)
        room[holder] -= 1
    left = total - rules.ace_holder
    for index in range(52 * rules.decks):
        if not dealt >> index % 52 & 1 or (rules.ace_holder and index == ACE_OF_SPADES):
            continue
        slot, seat, passed = below(game.rng, left), 0, 0  # a uniform one of the free slots
        for other in range(rules.players - 1):
            passed += room[other]
            seat += slot >= passed
        add(game.hands[seat], 1 << index % 52)
        room[seat] -= 1
        left -= 1
    begin(game, NOBODY)


@kernel
def begin(game: Record, leader: int) -> None:
    """Start from the hands in `game`: between tricks, or at the opening if `leader` is `NOBODY`."""
    public = game.public
    reset(public)
    discard_only(public, DECK)
    opener = NOBODY
    for seat in range(public.rules.players):
        hand = game.hands[seat]
        remove(public.discards, hand[0])
        remove(public.discards, hand[1])
        public.counts[seat] = count(hand, DECK)
        if hand[0]:
            public.in_game |= 1 << seat
        else:
            public.places[public.placed] = seat
            public.placed += 1
        if hand[0] >> ACE_OF_SPADES & 1 and (
            opener == NOBODY
            or (public.rules.ace_holder and public.counts[seat] > public.counts[opener])
        ):
            opener = seat
    public.opening = leader == NOBODY
    public.to_move = opener if public.opening else leader


@inner_kernel
def reset(public: Record) -> None:
    """Blank everything but the rules."""
    for seat in range(SEATS):
        clear(public.known[seat])
        public.counts[seat] = public.voids[seat] = public.places[seat] = 0
        public.trick_seats[seat] = public.trick_cards[seat] = 0
        for suit in range(4):
            public.last_ranks[seat, suit] = 0
        for habit in range(HABITS):
            public.habits[seat, habit] = 0
    discard_only(public, DECK & ~deck(public.rules))
    clear(public.drawable)
    clear(public.trick)
    public.moves = public.in_game = public.played = public.top = public.placed = 0
    public.picker = public.picked_up = public.missing = public.ace_seat = 0
    public.stopped = public.tochoo = False
    public.drawn = NO_DRAW


@inner_kernel
def discard_only(public: Record, cards: int) -> None:
    """Make the discards every copy of a set of cards, and no others."""
    public.discards[0] = cards
    public.discards[1] = cards if public.rules.decks == 2 else 0


@inner_kernel
def moves_of(game: Record) -> int:
    """The set of legal moves, which is empty once the game is over."""
    seat = game.public.to_move
    return 0 if seat == NOBODY else legal_moves(game.public, game.hands[seat, 0])


@kernel
def play(game: Record, move: int, drawn: int) -> None:
    """Make a legal move. If it causes a draw, that is `drawn` if possible, or else at random."""
    public = game.public
    seat = int(public.to_move)
    trick = public.trick[0] | 1 << move, public.trick[1] | public.trick[0] & 1 << move
    if move == TAKE:
        giver = next_seat(public, seat)
        add_pile(game.hands[seat], game.hands[giver])
        clear(game.hands[giver])
    else:
        remove(game.hands[seat], 1 << move)
    played, discards = public.played, count(public.discards, DECK)
    advance(public, move)
    if public.picked_up:
        add(game.hands[public.picker], trick[0])
        add(game.hands[public.picker], trick[1])
    elif public.drawn == MUST_DRAW:
        card = pick(game.rng, public.drawable[0], public.drawable[1])
        if drawn != AT_RANDOM and public.drawable[0] >> drawn & 1:
            card = drawn
        draw(public, card)
        add(game.hands[public.to_move], 1 << card)
    elif public.stopped and move != TAKE and count(public.discards, DECK) == discards:
        for position in range(played + 1):  # the unfinished trick goes back
            add(game.hands[public.trick_seats[position]], 1 << public.trick_cards[position])


@inner_kernel
def look(game: Record, seat: int, sight: Record) -> None:
    """Fill `sight` with all that `seat` may know. Every view and observation starts here."""
    sight.public = game.public
    sight.seat = seat
    sight.hand[0], sight.hand[1] = game.hands[seat, 0], game.hands[seat, 1]
    hide(sight)


@inner_kernel
def hide(sight: Record) -> None:
    """Apply `show_counts` and `hide_ace`."""
    public = sight.public
    before_ace = public.opening and public.played == 0
    secret = public.rules.hide_ace and before_ace and public.to_move != sight.seat
    if secret:
        public.to_move = NOBODY
    if secret or not public.rules.show_counts:
        for seat in range(public.rules.players):
            if seat != sight.seat:
                public.counts[seat] = HIDDEN if public.in_game >> seat & 1 else 0


@inner_kernel
def moves_in_sight(sight: Record) -> int:
    """The set of legal moves, which is empty off turn."""
    return legal_moves(sight.public, sight.hand[0]) if sight.public.to_move == sight.seat else 0


# Entry points for one game, which Python holds as an array of one record.


@kernel
def deal_one(games: Array) -> None:
    deal(games[0])


@kernel
def begin_one(games: Array, leader: int) -> None:
    begin(games[0], leader)


@kernel
def status_one(games: Array) -> tuple[int, int]:
    """The seat to move and its set of legal moves."""
    return int(games[0].public.to_move), moves_of(games[0])


@kernel
def play_one(games: Array, move: int, drawn: int) -> tuple[int, int]:
    play(games[0], move, drawn)
    return status_one(games)


@kernel
def look_one(games: Array, row: int, seat: int, sights: Array) -> None:
    look(games[row], seat, sights[0])


@kernel
def moves_in_sight_one(sights: Array) -> int:
    return moves_in_sight(sights[0])
