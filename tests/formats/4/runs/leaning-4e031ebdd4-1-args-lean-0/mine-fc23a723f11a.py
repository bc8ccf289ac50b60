def pick(position, lean=0):
    def room(column):
        return position.board[column::7].count("0") + lean * column

    return max(position.legal_columns, key=room)
