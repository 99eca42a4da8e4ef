"""The rules: what is legal, and how a move changes what everyone can see.

Nothing here reads another seat's hand, so a list of moves replays without the deal.
"""

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import (
    ACE_OF_SPADES,
    RANK_IN_EVERY_SUIT,
    SUIT,
    TAKE,
    add,
    add_pile,
    clear,
    lowest,
    remove,
    size,
    suit_cards,
)
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.state import (
    DUCKED,
    FELL,
    LED_HIGH,
    LED_INTO_VOID,
    LED_LOW,
    MUST_DRAW,
    NO_DRAW,
    NOBODY,
    OVERTOOK,
    ROSE,
    THREW_LOW,
    Record,
)

HIGH_RANK = 9  # the jack and above
LOW_RANK = 4  # the six and below


@inner_kernel
def deck(rules: Record) -> int:
    """The set of cards that are dealt: the highest `ranks` of each suit."""
    return int((SUIT & ~(SUIT >> rules.ranks)) * RANK_IN_EVERY_SUIT)


@inner_kernel
def next_seat(public: Record, seat: int) -> int:
    """The next seat clockwise that is still in the game."""
    later = public.in_game >> (seat + 1) << (seat + 1)
    return int(lowest(later if later else public.in_game))


@inner_kernel
def led_suit(public: Record) -> int:
    return int(public.trick_cards[0] // 13)


@inner_kernel
def legal_moves(public: Record, hand: int) -> int:
    """The set of moves for the seat to move, which holds the set `hand`."""
    if public.played:
        following = hand & suit_cards(led_suit(public))
        return following if following else hand
    if public.opening:
        return hand if public.rules.opens_any else 1 << ACE_OF_SPADES
    if public.rules.take_hand and public.drawn == NO_DRAW and size(public.in_game) > 2:
        return hand | 1 << TAKE
    return hand


@kernel
def advance(public: Record, move: int) -> None:
    """Make a legal move. If `drawn` is then `MUST_DRAW`, `draw` comes next."""
    seat = int(public.to_move)
    public.moves += 1
    public.picked_up = 0
    public.drawn = NO_DRAW
    if move == TAKE:
        _take(public, seat)
    else:
        _note_habits(public, seat, move)
        _follow_ace(public, seat, move)
        _lay(public, seat, move)
        waived = public.opening and public.rules.waived
        cut_short = public.tochoo and not public.rules.completes and not waived
        if cut_short or public.played == size(public.in_game):
            _settle(public, public.tochoo and not waived)
        else:
            public.to_move = next_seat(public, seat)
    if public.moves >= public.rules.max_moves and public.to_move != NOBODY:
        _stop(public)


@inner_kernel
def draw_pile(public: Record, once: int, twice: int) -> tuple[int, int]:
    """The pile to draw from after a clean trick of these cards, which are not yet discards."""
    dealt = deck(public.rules)
    earlier, again = public.discards[0] & dealt, public.discards[1] & dealt
    if earlier and not public.rules.draws_all:
        return earlier, again
    return earlier | once, again | twice | earlier & once


@inner_kernel
def draw(public: Record, card: int) -> None:
    """The seat to move draws `card`, one of `drawable`, in the open."""
    remove(public.discards, 1 << card)
    add(public.known[public.to_move], 1 << card)
    public.counts[public.to_move] += 1
    public.drawn = card


@inner_kernel
def reward(public: Record, place: int) -> float:
    """What the end of the game pays to a place, counted from 0."""
    last = int(public.rules.players) - 1
    if public.rules.ranked:
        return (last - 2 * place) / last
    return -1.0 if place == last else 1.0 / last


@inner_kernel
def pay(public: Record, rewards: Array) -> None:
    """Write each seat's reward for a finished game."""
    for place in range(public.rules.players):
        rewards[public.places[place]] = reward(public, place)


@inner_kernel
def _take(public: Record, seat: int) -> None:
    giver = next_seat(public, seat)
    add_pile(public.known[seat], public.known[giver])
    clear(public.known[giver])
    public.voids[seat] &= public.voids[giver]
    public.counts[seat] += public.counts[giver]
    public.counts[giver] = 0
    if public.ace_seat == 1 + giver:
        public.ace_seat = 1 + seat
    _place(public, giver)


@inner_kernel
def _follow_ace(public: Record, seat: int, card: int) -> None:
    """An opener that leads another card still has the ace of spades, as everyone can tell."""
    if public.opening and public.played == 0:
        public.ace_seat = 1 + seat
    from_hiding = not public.known[seat, 0] >> card & 1
    if card == ACE_OF_SPADES and from_hiding and public.ace_seat == 1 + seat:
        public.ace_seat = 0


@inner_kernel
def _lay(public: Record, seat: int, card: int) -> None:
    position = public.played
    public.trick_seats[position] = seat
    public.trick_cards[position] = card
    public.played += 1
    public.counts[seat] -= 1
    add(public.trick, 1 << card)
    remove(public.known[seat], 1 << card)
    if card // 13 != led_suit(public):
        public.tochoo = True
        public.voids[seat] |= 1 << led_suit(public)
    elif card > public.trick_cards[public.top]:
        public.top = position


@inner_kernel
def _settle(public: Record, picked_up: bool) -> None:
    winner = int(public.trick_seats[public.top])
    duel = size(public.in_game) == 2
    shot = picked_up and public.rules.shootout and duel and public.counts[winner] == 0
    if picked_up:
        add_pile(public.known[winner], public.trick)
        public.counts[winner] += public.played
        public.picker = winner
        public.picked_up = public.played
    else:
        public.drawable[0], public.drawable[1] = draw_pile(public, public.trick[0], public.trick[1])
        add_pile(public.discards, public.trick)

    others_stay = False
    for seat in range(public.rules.players):
        others_stay |= seat != winner and public.counts[seat] > 0
    for position in range(public.played):
        seat = int(public.trick_seats[position])
        if seat == winner:
            if public.counts[seat] == 0 and public.rules.escapes and others_stay:
                _place(public, seat)
        elif public.counts[seat] == 0 or shot:
            _place(public, seat)
    _clear_trick(public)

    if size(public.in_game) == 1:
        public.places[public.placed] = lowest(public.in_game)
        public.placed += 1
        public.to_move = NOBODY
    elif public.in_game >> winner & 1:
        public.to_move = winner
        if public.counts[winner] == 0:
            public.drawn = MUST_DRAW
    else:
        public.to_move = next_seat(public, winner)


@inner_kernel
def _stop(public: Record) -> None:
    for position in range(public.played):
        seat = public.trick_seats[position]
        add(public.known[seat], 1 << public.trick_cards[position])
        public.counts[seat] += 1
    _clear_trick(public)
    for cards in range(52 * public.rules.decks + 1):
        for seat in range(public.rules.players):
            if public.in_game >> seat & 1 and public.counts[seat] == cards:
                public.places[public.placed] = seat
                public.placed += 1
    public.stopped = True
    public.drawn = NO_DRAW
    public.to_move = NOBODY


@inner_kernel
def _place(public: Record, seat: int) -> None:
    public.places[public.placed] = seat
    public.placed += 1
    public.in_game &= ~(1 << seat)


@inner_kernel
def _clear_trick(public: Record) -> None:
    clear(public.trick)
    public.played = public.top = 0
    public.tochoo = public.opening = False


@inner_kernel
def _note_habits(public: Record, seat: int, card: int) -> None:
    """Tally how the seat plays, which hints at its style and at what it holds."""
    suit, rank = card // 13, card % 13
    if not public.known[seat, 0] >> card & 1:
        earlier = public.last_ranks[seat, suit]
        _tally(public, seat, ROSE if rank >= earlier else FELL, earlier > 0)
        public.last_ranks[seat, suit] = rank + 1
    if public.opening:
        return
    if public.played == 0:
        _tally(public, seat, LED_HIGH, rank >= HIGH_RANK)
        _tally(public, seat, LED_LOW, rank <= LOW_RANK)
        follower = next_seat(public, seat)
        shown = public.known[follower, 0] & suit_cards(suit)
        _tally(public, seat, LED_INTO_VOID, public.voids[follower] >> suit & 1 == 1 and not shown)
    elif suit != led_suit(public):
        _tally(public, seat, THREW_LOW, rank <= LOW_RANK)
    else:
        _tally(public, seat, OVERTOOK if card > public.trick_cards[public.top] else DUCKED, True)


@inner_kernel
def _tally(public: Record, seat: int, habit: int, happened: bool) -> None:
    public.habits[seat, habit] = min(public.habits[seat, habit] + happened, 100)


@kernel
def pay_one(games: Array, rewards: Array) -> None:
    pay(games[0].public, rewards)
