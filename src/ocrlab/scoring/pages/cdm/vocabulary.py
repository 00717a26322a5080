"""Lists the commands that LaTeX, amsmath, amssymb, upgreek and booktabs offer for drawing a formula.

Add nothing that assigns globally, builds a command from text, or reads or writes a file.
"""

_ENVIRONMENTS = """
    aligned alignedat array Bmatrix bmatrix cases gathered matrix pmatrix smallmatrix subarray tabular
    Vmatrix vmatrix
"""
_COMMANDS = """
    AA aa above abovewithdelims Acute acute addlinespace AE ae aleph allowbreak alpha amalg And angle approx
    approxeq arccos arcsin arctan arg Arrowvert arrowvert ast asymp atop atopwithdelims b backepsilon
    backprime backsim backsimeq backslash Bar bar barwedge Bbb Bbbk because beta beth between bf bfseries Big
    big bigcap bigcirc bigcup Bigg bigg Biggl biggl Biggm biggm Biggr biggr Bigl bigl Bigm bigm bigodot
    bigoplus bigotimes Bigr bigr bigsqcup bigstar bigtriangledown bigtriangleup biguplus bigvee bigwedge binom
    blacklozenge blacksquare blacktriangle blacktriangledown blacktriangleleft blacktriangleright bmod bold
    boldmath boldsymbol bordermatrix bot bottomrule bowtie Box boxdot boxed boxminus boxplus boxtimes brace
    braceld bracelu bracerd braceru bracevert brack Breve breve buildrel bullet Bumpeq bumpeq c cal Cap cap
    cdot cdotp cdots centerdot cfrac Check check checkmark chi choose circ circeq circlearrowleft
    circlearrowright circledast circledcirc circleddash circledR circledS cline clubsuit cmidrule colon
    complement cong coprod copyright cos cosh cot coth cr csc Cup cup curlyeqprec curlyeqsucc curlyvee
    curlywedge curvearrowleft curvearrowright d dag dagger daleth dasharrow dashleftarrow dashrightarrow dashv
    dbinom ddag ddagger ddddot dddot Ddot ddot ddots deg Delta delta det dfrac diagdown diagup Diamond diamond
    diamondsuit digamma dim displaylimits displaylines displaystyle div divideontimes Dot dot Doteq doteq
    doteqdot dotfill dotplus dots dotsb dotsc dotsi dotsm dotso doublebarwedge doublecap doublecup Downarrow
    downarrow downbracefill downdownarrows downharpoonleft downharpoonright ell em emph emptyset enskip
    enspace ensuremath epsilon eqcirc eqno eqsim eqslantgtr eqslantless equiv eta eth exists exp fallingdotseq
    fbox Finv flat footnotesize forall frac frak frame framebox frown Game Gamma gamma gcd ge genfrac geq geqq
    geqslant gets gg ggg gggtr gimel gnapprox gneq gneqq gnsim Grave grave gtrapprox gtrdot gtreqless
    gtreqqless gtrless gtrsim gvertneqq H Hat hat hbar hbox hdots hdotsfor heartsuit hfil hfill hline hom
    hookleftarrow hookrightarrow hphantom hrulefill hskip hslash hspace hss Huge huge i idotsint iff iiiint
    iiint iint Im imath impliedby implies in inf infty injlim int intercal intop iota it itshape j jmath Join
    joinrel kappa ker kern L l Lambda lambda land langle LARGE Large large LaTeX lbrace lbrack lceil ldotp
    ldots le leadsto left Leftarrow leftarrow leftarrowfill leftarrowtail leftharpoondown leftharpoonup
    leftleftarrows Leftrightarrow leftrightarrow leftrightarrows leftrightharpoons leftrightsquigarrow
    leftroot leftthreetimes leq leqno leqq leqslant lessapprox lessdot lesseqgtr lesseqqgtr lessgtr lesssim
    lfloor lg lgroup lhd lhook lim liminf limits limsup ll llap llcorner Lleftarrow lll llless lmoustache ln
    lnapprox lneq lneqq lnot lnsim log Longleftarrow longleftarrow Longleftrightarrow longleftrightarrow
    longmapsto Longrightarrow longrightarrow looparrowleft looparrowright lor lower lozenge lq lrcorner Lsh
    ltimes lVert lvert lvertneqq makebox maltese mapsto mapstochar mathbb mathbf mathbin mathcal mathchoice
    mathclose mathdollar mathellipsis mathfrak mathinner mathit mathnormal mathop mathopen mathord
    mathparagraph mathpunct mathrel mathring mathrm mathsection mathsf mathsterling mathstrut mathtt
    mathunderscore max mbox measuredangle medspace mho mid middle midrule min mit mkern mod models mp mskip
    mspace mu multicolumn multimap nabla natural ncong ne nearrow neg negmedspace negthickspace negthinspace
    neq newline nexists ngeq ngeqq ngeqslant ngtr ni nLeftarrow nleftarrow nLeftrightarrow nleftrightarrow
    nleq nleqq nleqslant nless nmid nobreak nobreakdash nobreakspace nolimits normalfont normalsize not notin
    nparallel nprec npreceq nRightarrow nrightarrow nshortmid nshortparallel nsim nsubseteq nsubseteqq nsucc
    nsucceq nsupseteq nsupseteqq ntriangleleft ntrianglelefteq ntriangleright ntrianglerighteq nu nVDash
    nVdash nvDash nvdash nwarrow O o odot OE oe of oint ointop Omega omega ominus operatorname
    operatornamewithlimits oplus oslash otimes over overbrace overleftarrow overleftrightarrow overline
    overrightarrow overset overunderset overwithdelims owns P par parallel partial perp phantom Phi phi Pi pi
    pitchfork pm pmatrix pmb pmod pod pounds Pr prec precapprox preccurlyeq preceq precnapprox precneqq
    precnsim precsim prime prod projlim propto Psi psi qquad quad r raise raisebox rangle rbrace rbrack rceil
    Re relax Relbar relbar restriction rfloor rgroup rhd rho rhook right Rightarrow rightarrow rightarrowfill
    rightarrowtail rightharpoondown rightharpoonup rightleftarrows rightleftharpoons rightrightarrows
    rightsquigarrow rightthreetimes risingdotseq rlap rm rmfamily rmoustache root rq Rrightarrow Rsh rtimes
    rule rVert rvert S sb sc scriptscriptstyle scriptsize scriptstyle searrow sec setminus sf sffamily sharp
    shortmid shortparallel sideset Sigma sigma sim simeq sin sinh skew sl slash small smallfrown smallint
    smallsetminus smallsmile smash smile sp space spadesuit sphericalangle sqcap sqcup sqrt sqrtsign sqsubset
    sqsubseteq sqsupset sqsupseteq square ss stackrel star strut Subset subset subseteq subseteqq subsetneq
    subsetneqq substack succ succapprox succcurlyeq succeq succnapprox succneqq succnsim succsim sum sup
    Supset supset supseteq supseteqq supsetneq supsetneqq surd swarrow t tabularnewline tan tanh tau tbinom
    TeX text textasciicircum textasciitilde textasteriskcentered textbackslash textbar textbardbl textbf
    textbigcircle textbraceleft textbraceright textbrokenbar textbullet textcelsius textcent textcircled
    textcopyright textdagger textdaggerdbl textdegree textdiv textdollar textdownarrow textellipsis textemdash
    textendash texteuro textexclamdown textfractionsolidus textgreater textit textlangle textlbrackdbl
    textleftarrow textless textlnot textmd textmho textminus textmu textnormal textnumero textohm textonehalf
    textonequarter textonesuperior textopenbullet textordfeminine textordmasculine textparagraph
    textperiodcentered textpertenthousand textperthousand textpm textquestiondown textquotedblleft
    textquotedblright textquoteleft textquoteright textquotesingle textrangle textrbrackdbl textreferencemark
    textregistered textrightarrow textrm textsc textsection textsf textsl textsterling textstyle textsubscript
    textsuperscript textsurd textthreequarters textthreesuperior texttimes texttrademark texttt
    texttwosuperior textunderscore textup textuparrow textvisiblespace textwon textyen tfrac therefore Theta
    theta thickapprox thicksim thickspace thinspace Tilde tilde times tiny to top toprule triangle
    triangledown triangleleft trianglelefteq triangleq triangleright trianglerighteq tt ttfamily
    twoheadleftarrow twoheadrightarrow u ulcorner unboldmath underbar underbrace underleftarrow
    underleftrightarrow underline underrightarrow underset unlhd unrhd upalpha Uparrow uparrow upbeta
    upbracefill upchi Updelta updelta Updownarrow updownarrow upepsilon upeta Upgamma upgamma upharpoonleft
    upharpoonright upiota upkappa Uplambda uplambda uplus upmu upnu Upomega upomega Upphi upphi Uppi uppi
    Uppsi uppsi uprho uproot Upsigma upsigma Upsilon upsilon uptau Uptheta uptheta upuparrows Upupsilon
    upupsilon upvarepsilon upvarphi upvarpi upvarrho upvarsigma upvartheta Upxi upxi upzeta urcorner v
    varbigtriangledown varbigtriangleup varDelta varepsilon varGamma varinjlim varkappa varLambda varliminf
    varlimsup varnothing varOmega varPhi varphi varPi varpi varprojlim varpropto varPsi varrho varSigma
    varsigma varsubsetneq varsubsetneqq varsupsetneq varsupsetneqq varTheta vartheta vartriangle
    vartriangleleft vartriangleright varUpsilon varXi vbox vcenter Vdash vDash vdash vdots Vec vec vee veebar
    Vert vert vline vphantom vrule vspace Vvdash wedge widehat widetilde wp wr Xi xi xleftarrow xrightarrow
    yen zeta
"""

ENVIRONMENTS = frozenset(_ENVIRONMENTS.split())
COMMANDS = frozenset(_COMMANDS.split())
