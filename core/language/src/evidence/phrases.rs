//! The few words of each language that code has to know. Each list is parted by commas.
//!
//! A missing phrase is safe: a message that is not recognised is checked like any question.

pub struct Language {
    /// Posted where a model's reply to small talk holds no sentence that is small talk too.
    pub friendly_line: &'static str,
    /// No string of these states a fact or asks for one.
    pub pleasantries: &'static str,
    /// Asks whether something is so.
    pub doubts: &'static str,
    /// Asks for the thread to be summed up. These may be parts of words.
    pub summaries: &'static str,
    /// Says that a figure is not the right one.
    pub denials: &'static str,
}

pub const LANGUAGES: &[Language] = &[
    Language {
        friendly_line: "Happy to help. Ask me anything that you want checked.",
        pleasantries: "hi, hello, hey, hiya, hi there, hello there, hey there, good morning, good afternoon, \
            good evening, good night, morning, to you, bye, goodbye, see you, take care, thanks, thank you, thx, \
            ty, many thanks, cheers, a lot, so much, very much, again, too, all, everyone, and, for that, \
            for the help, for your help, for checking, for asking, much appreciated, i appreciate it, that helps, \
            that helped, that was helpful, that's helpful, very helpful, ok, okay, got it, understood, noted, \
            i see, great, perfect, nice, cool, awesome, wow, oh, lol, haha, well done, good job, good bot, \
            never mind, how are you, who are you, what can you do, i'm fine, i'm doing well, you're welcome, \
            you are welcome, you're very welcome, you are very welcome, you're most welcome, welcome, any time, \
            anytime, no problem, no worries, not at all, my pleasure, a pleasure, always, i'm, happy to help, \
            glad to help, glad i could help, glad it helped, glad that helped, glad to hear it, glad to hear that, \
            glad it was helpful, how can i help, how can i assist, what can i do for, what can i check for, you, \
            today, just ask, ask me anything, feel free to ask, let me know, if you need anything, \
            if you have any other questions, if you have more questions, else, have a nice day, \
            have a great day, have a good day, have a nice weekend",
        doubts: "true, right, correct, accurate, really, sure, check, verify, confirm, factcheck, source, wrong, \
            false, real",
        summaries: "summar, sum up, sum this up, sum it up, tl;dr, tldr, recap, catch me up",
        denials: "no, not, never, false, wrong, incorrect, untrue, isn't, doesn't, don't, wasn't, didn't, aren't, \
            cannot, can't, instead, rather than, more than, less than, fewer than",
    },
    Language {
        friendly_line: "Gern! Frag mich, wenn ich etwas prüfen soll.",
        pleasantries: "hallo, guten morgen, guten tag, guten abend, moin, servus, tschüss, danke, vielen dank, \
            dankeschön, schön, dir, sehr, super, alles klar, wie geht's, gern, gerne, geschehen, bitte, \
            kein problem, keine ursache, jederzeit, wie kann ich helfen, wie kann ich dir helfen",
        doubts: "stimmt, wahr, richtig, wirklich, sicher, prüfe, prüfen, quelle, falsch",
        summaries: "zusammen",
        denials: "nein, nicht, kein, keine, falsch, sondern, statt",
    },
    Language {
        friendly_line: "Avec plaisir ! Demandez-moi ce que vous voulez vérifier.",
        pleasantries: "bonjour, bonsoir, salut, au revoir, merci, beaucoup, merci bien, parfait, d'accord, ça va, \
            de rien, avec plaisir, je vous en prie, je t'en prie, pas de problème, bonne journée, \
            comment puis-je vous aider",
        doubts: "vrai, vraiment, exact, sûr, vérifie, vérifier, faux",
        summaries: "résum",
        denials: "non, pas, faux, jamais, aucun, aucune",
    },
    Language {
        friendly_line: "¡Con gusto! Pregúntame lo que quieras comprobar.",
        pleasantries: "hola, buenos días, buenas tardes, buenas noches, adiós, gracias, muchas gracias, vale, \
            genial, perfecto, qué tal, cómo estás, de nada, con gusto, un placer, no hay de qué, \
            en qué puedo ayudarte",
        doubts: "verdad, cierto, correcto, seguro, comprueba, verifica, fuente, falso",
        summaries: "resum",
        denials: "no, nunca, falso, sino",
    },
    Language {
        friendly_line: "Com prazer! Pergunte o que quiser verificar.",
        pleasantries: "olá, oi, bom dia, boa tarde, boa noite, tchau, obrigado, obrigada, muito obrigado, \
            muito obrigada, valeu, tudo bem, por nada, com prazer, disponha",
        doubts: "verdade, certo, correto, verifique, fonte",
        summaries: "resum",
        denials: "não, nunca, falso",
    },
    Language {
        friendly_line: "Con piacere! Chiedimi pure di verificare qualcosa.",
        pleasantries: "ciao, buongiorno, buonasera, grazie, grazie mille, perfetto, come stai, prego, di niente, \
            figurati, con piacere",
        doubts: "vero, giusto, davvero, sicuro, verifica",
        summaries: "riassum, riassunto",
        denials: "no, non, mai, falso",
    },
    Language {
        friendly_line: "Graag gedaan! Vraag gerust wat ik moet nakijken.",
        pleasantries: "hoi, goedemorgen, goedemiddag, doei, bedankt, dank je, dank je wel, dank u, graag gedaan, \
            geen probleem",
        doubts: "klopt, echt, zeker, controleer",
        summaries: "samenvat",
        denials: "nee, niet, geen, onjuist",
    },
    Language {
        friendly_line: "Рад помочь! Спрашивайте, если нужно что-то проверить.",
        pleasantries: "привет, здравствуйте, доброе утро, добрый день, пока, спасибо, большое, понятно, отлично, \
            как дела, пожалуйста, не за что, рад помочь, обращайтесь",
        doubts: "правда, верно, точно, проверь, источник",
        summaries: "резюмир, подытож, перескаж",
        denials: "нет, не, неверно",
    },
    Language {
        friendly_line: "不客气！有需要核实的，随时问我。",
        pleasantries: "你好, 您好, 大家好, 早上好, 晚上好, 再见, 谢谢, 謝謝, 你, 您, 多谢, 感谢, 非常感谢, 好的, 明白了, \
            辛苦了, 不客气, 不用谢, 没问题, 很高兴能帮到",
        doubts: "真的, 对吗, 是否属实, 核实, 确定",
        summaries: "总结, 總結, 概括, 摘要",
        denials: "不, 没, 沒, 并非, 而是",
    },
    Language {
        friendly_line: "どういたしまして。確認したいことがあれば聞いてください。",
        pleasantries: "こんにちは, こんばんは, おはよう, ありがとう, ございます, ございました, どうも, 了解, です, 助かりました, \
            どういたしまして, いえいえ",
        doubts: "本当, 正しい, 確認",
        summaries: "要約, まとめ",
        denials: "いいえ, ない, ません, なく",
    },
    Language {
        friendly_line: "천만에요! 확인이 필요한 것이 있으면 물어보세요.",
        pleasantries: "안녕, 안녕하세요, 감사합니다, 고마워, 고마워요, 고맙습니다, 천만에요, 별말씀을요",
        doubts: "사실, 정말, 진짜, 확인",
        summaries: "요약",
        denials: "아니요, 아니라, 아닙니다, 않습니다",
    },
];
